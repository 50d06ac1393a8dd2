# The cellmeter daemon. Name the engine below, then run `systemctl reload cellmeter`.
# Every key is optional, and an unknown key is an error. Remove the # before a setting to use it.
# Anyone can read this file, so keep secrets in files of their own.

# The engines that callers choose among. A URL is enough for an engine on this machine:
# its process, cgroup, unit and journal are found again at each begin.
#engines:
#  - name: engine
#    url: localhost:8000

# A second engine, with its sources spelled out. The user cellmeter must be able to read
# the log, and does not see the machine's /tmp. For the key, run `systemctl edit cellmeter`
# and add LoadCredential=decode-key:/etc/cellmeter/decode-key under [Service].
#  - name: decode
#    url: localhost:8001
#    unit: vllm-decode.service
#    log: /var/log/vllm/decode.log
#    bearer_token_file: $CREDENTIALS_DIRECTORY/decode-key

# auto (those that the engine uses), all, none, or indices and UUIDs.
#gpu: auto

# Between scrapes of the engine: auto, off or a duration. auto slows down as the load goes on.
#interval: auto
# Between samples of GPU and cgroup memory, or off.
#host_interval: 50ms
# The longest waits for the engine to go idle, and for one scrape.
#settle_timeout: 60s
#scrape_timeout: 10s

# A cell that is still open at this age is closed as interrupted.
#max_cell_age: 24h
# Finished cells are deleted from /var/lib/cellmeter at this age. By default all are kept.
#retention: 90d

# What callers are held to. These are the defaults. More phases or results_bytes need a higher MemoryMax= in the unit.
#limits:
#  open_cells: 16
#  marks: 10000
#  phases: 2000
#  uploads: 32
#  upload_bytes: 1GiB
#  results_bytes: 64MiB
#  min_interval: 10ms
#  max_settle_timeout: 10m

# This daemon's name in a cell of several hosts. By default it is the machine's.
#host: gpu-01

# The rest needs `systemctl restart cellmeter`.

# The API over TCP, besides /run/cellmeter.sock. Any local user can reach a loopback port,
# and any other address is refused unless web_config_file sets both TLS and authentication.
#listen: 127.0.0.1:9464
# In the format of Prometheus's exporter-toolkit.
#web_config_file: /etc/cellmeter/web.yaml
# An address that serves only /metrics.
#metrics_listen: 127.0.0.1:9465
