// A scripted libnvidia-ml for tests. It touches no hardware.
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

#include "state.h"

enum { OK, INVALID_ARGUMENT = 2, NOT_SUPPORTED = 3, NOT_FOUND = 6, INSUFFICIENT_SIZE = 7, NOT_LOADED = 9, TIMEOUT = 10, VERSION_MISMATCH = 25 };
enum { XID_EVENT = 8, MIG_PLACES = 7 };

// A handle knows its state file, so a call that outlives its test keeps to that test's script.
struct handle { struct state *state; struct device *device; };
struct session { struct state *state; struct handle handles[MAX_DEVICES]; };
struct event_set { struct handle *card; uint64_t next; };

struct memory_v1 { uint64_t total, free, used; };
struct memory_v2 { uint32_t version; uint64_t total, reserved, free, used; };
struct process_v1 { uint32_t pid; uint64_t used; };
struct process_v2 { uint32_t pid; uint64_t used; uint32_t instance, compute_instance; };
struct event { struct handle *device; uint64_t type, data; uint32_t instance, compute_instance; };

static struct session *_Atomic current;

// STABLE runs statements again until no rewrite of the script overlapped them.
#define STABLE(state, ...)                           \
  for (;;) {                                         \
    uint64_t before = (state)->sequence;             \
    if (before % 2) { usleep(50); continue; }        \
    __VA_ARGS__;                                     \
    __atomic_thread_fence(__ATOMIC_ACQUIRE);         \
    if ((state)->sequence == before) break;          \
  }

// enter counts a call and returns its scripted result, after hanging for as long as the script says.
static int enter(struct state *state, const struct device *device, enum call call) {
  state->calls[call]++;
  for (;; usleep(1000)) {
    int64_t fault;
    STABLE(state, fault = device && device->faults[call] ? device->faults[call] : state->script.faults[call]);
    if (fault != HANG) return (int)fault;
  }
}

#define ANSWER(handle, call, ...)                          \
  int fault = enter(handle->state, handle->device, call);  \
  if (fault) return fault;                                 \
  const struct device *d = handle->device;                 \
  STABLE(handle->state, __VA_ARGS__)

static int init(void) {
  const char *path = getenv("FAKE_NVML_STATE");
  int file = path ? open(path, O_RDWR | O_CLOEXEC) : -1;
  if (file < 0) return NOT_LOADED;
  struct state *state = mmap(NULL, sizeof *state, PROT_READ | PROT_WRITE, MAP_SHARED, file, 0);
  close(file);
  struct session *session = malloc(sizeof *session);
  if (state == MAP_FAILED || !session) return NOT_LOADED;
  session->state = state;
  for (int i = 0; i < MAX_DEVICES; i++) session->handles[i] = (struct handle){state, &state->script.devices[i]};
  current = session;
  return enter(state, NULL, INIT);
}

static int count_cards(uint32_t *count) {
  struct script *script = &current->state->script;
  *count = 0;
  for (uint64_t i = 0; i < script->device_count; i++) *count += script->devices[i].card < 0;
  return OK;
}

// A card's slices follow it in the script, so handle + 1 + n is its slice n.
static int open_card(uint32_t index, struct handle **out) {
  struct session *session = current;
  for (uint64_t i = 0; i < session->state->script.device_count; i++) {
    *out = &session->handles[i];
    if ((*out)->device->card < 0 && (*out)->device->index == index) return enter(session->state, (*out)->device, HANDLE);
  }
  return INVALID_ARGUMENT;
}

int nvmlInit(void) { return init(); }
int nvmlInit_v2(void) { return init(); }
int nvmlShutdown(void) { return enter(current->state, NULL, SHUTDOWN); }
int nvmlDeviceGetCount(uint32_t *count) { return count_cards(count); }
int nvmlDeviceGetCount_v2(uint32_t *count) { return count_cards(count); }
int nvmlDeviceGetHandleByIndex(uint32_t index, struct handle **out) { return open_card(index, out); }
int nvmlDeviceGetHandleByIndex_v2(uint32_t index, struct handle **out) { return open_card(index, out); }

static int text(char *out, uint32_t size, const char *value) {
  return snprintf(out, size, "%s", value) < (int)size ? OK : INSUFFICIENT_SIZE;
}

int nvmlSystemGetDriverVersion(char *out, uint32_t size) { return text(out, size, current->state->script.driver); }
int nvmlDeviceGetUUID(struct handle *h, char *out, uint32_t size) { return text(out, size, h->device->uuid); }
int nvmlDeviceGetName(struct handle *h, char *out, uint32_t size) { return text(out, size, h->device->name); }

int nvmlDeviceGetMigMode(struct handle *h, uint32_t *mode, uint32_t *pending) {
  *mode = *pending = h->device->slices > 0;
  return *mode ? OK : NOT_SUPPORTED;
}

int nvmlDeviceGetMaxMigDeviceCount(struct handle *h, uint32_t *count) {
  *count = h->device->slices ? MIG_PLACES : 0;
  return OK;
}

int nvmlDeviceGetMigDeviceHandleByIndex(struct handle *h, uint32_t index, struct handle **out) {
  if (index >= h->device->slices) return NOT_FOUND;
  *out = h + 1 + index;
  return enter(h->state, (*out)->device, HANDLE);
}

int nvmlDeviceGetGpuInstanceId(struct handle *h, uint32_t *id) {
  *id = h->device->index + 1;
  return h->device->card < 0 ? NOT_SUPPORTED : OK;
}

int nvmlDeviceGetMemoryInfo(struct handle *h, struct memory_v1 *out) {
  ANSWER(h, MEMORY, *out = (struct memory_v1){d->total, d->free, d->used + d->reserved});
  return OK;
}

int nvmlDeviceGetMemoryInfo_v2(struct handle *h, struct memory_v2 *out) {
  if (out->version != (sizeof *out | 2u << 24)) return VERSION_MISMATCH;
  ANSWER(h, MEMORY, *out = (struct memory_v2){out->version, d->total, d->reserved, d->free, d->used});
  return OK;
}

int nvmlDeviceGetTotalEnergyConsumption(struct handle *h, uint64_t *out) {
  ANSWER(h, ENERGY, *out = d->energy);
  return d->card < 0 ? OK : NOT_SUPPORTED;
}

static int clock_reasons(struct handle *h, uint64_t *out) {
  ANSWER(h, CLOCKS, *out = d->clock_reasons);
  return d->card < 0 ? OK : NOT_SUPPORTED;
}

int nvmlDeviceGetCurrentClocksEventReasons(struct handle *h, uint64_t *out) { return clock_reasons(h, out); }
int nvmlDeviceGetCurrentClocksThrottleReasons(struct handle *h, uint64_t *out) { return clock_reasons(h, out); }

static int list(struct handle *h, enum kind kind, uint32_t *count, struct process_v1 *v1, struct process_v2 *v2) {
  struct device copy;
  ANSWER(h, PROCESSES, copy = *d);
  uint32_t room = *count;
  *count = 0;
  for (struct process *p = copy.processes; p < copy.processes + copy.process_count; p++) {
    if (p->kind != kind) continue;
    if (*count < room && v1) v1[*count] = (struct process_v1){p->pid, p->used};
    if (*count < room && v2) v2[*count] = (struct process_v2){p->pid, p->used, UINT32_MAX, UINT32_MAX};
    ++*count;
  }
  return *count > room ? INSUFFICIENT_SIZE : OK;
}

#define PROCESS_LIST(name, kind)                                                                               \
  int name(struct handle *h, uint32_t *n, struct process_v1 *out) { return list(h, kind, n, out, NULL); }      \
  int name##_v3(struct handle *h, uint32_t *n, struct process_v2 *out) { return list(h, kind, n, NULL, out); }

PROCESS_LIST(nvmlDeviceGetComputeRunningProcesses, COMPUTE)
PROCESS_LIST(nvmlDeviceGetGraphicsRunningProcesses, GRAPHICS)
PROCESS_LIST(nvmlDeviceGetMPSComputeRunningProcesses, MPS)

int nvmlSystemGetProcessName(uint32_t pid, char *out, uint32_t size) {
  struct script *script = &current->state->script;
  for (struct device *d = script->devices; d < script->devices + script->device_count; d++)
    for (struct process *p = d->processes; p < d->processes + d->process_count; p++)
      if (p->pid == pid) return text(out, size, p->name);
  return NOT_FOUND;
}

int nvmlEventSetCreate(struct event_set **out) { return (*out = calloc(1, sizeof **out)) ? OK : NOT_LOADED; }

int nvmlEventSetFree(struct event_set *set) {
  free(set);
  return OK;
}

// As in the real library, events from before the registration are lost. A set holds one card only.
int nvmlDeviceRegisterEvents(struct handle *h, uint64_t types, struct event_set *set) {
  if (types != XID_EVENT || h->device->card >= 0 || set->card) return NOT_SUPPORTED;
  ANSWER(h, EVENTS, *set = (struct event_set){h, d->xid_count});
  return OK;
}

// Queued events are delivered even by a card whose other calls fail.
int nvmlEventSetWait_v2(struct event_set *set, struct event *out, uint32_t milliseconds) {
  if (!set->card) return INVALID_ARGUMENT;
  const struct device *d = set->card->device;
  int queued;
  STABLE(set->card->state, queued = set->next < d->xid_count;
         if (queued) *out = (struct event){set->card, XID_EVENT, d->xids[set->next].code, d->xids[set->next].instance, UINT32_MAX});
  set->next += queued;
  if (!queued && milliseconds) usleep(1000 * milliseconds);
  return queued ? OK : TIMEOUT;
}
