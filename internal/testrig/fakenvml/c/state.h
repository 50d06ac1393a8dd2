// The state file that the test writes and the library maps. wire.go mirrors this layout.
#include <stdint.h>

enum { MAX_DEVICES = 32, MAX_PROCESSES = 8, MAX_XIDS = 128, HANG = -1 };
enum call { INIT, SHUTDOWN, HANDLE, MEMORY, ENERGY, CLOCKS, PROCESSES, EVENTS, CALLS };
enum kind { COMPUTE, GRAPHICS, MPS };

struct process {
  uint64_t pid, used, kind;
  char name[40];
};

struct device {
  char uuid[64], name[64];
  int64_t card;   // a slice's card, as a place in devices; -1 for a card
  uint64_t index; // among the cards, or among its card's slices
  uint64_t slices, total, reserved, used, free, energy, clock_reasons;
  int64_t faults[CALLS];
  uint64_t process_count, xid_count;
  struct process processes[MAX_PROCESSES];
  struct { uint64_t code, instance; } xids[MAX_XIDS];
};

struct script {
  char driver[32];
  int64_t faults[CALLS];
  uint64_t device_count;
  struct device devices[MAX_DEVICES];
};

struct state {
  _Atomic uint64_t sequence; // odd while the test rewrites the script
  _Atomic uint64_t calls[CALLS];
  struct script script;
};
