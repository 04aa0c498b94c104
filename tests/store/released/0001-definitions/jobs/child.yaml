shell: /bin/sh
run: "true"
retries: 2
retry_delay: 1m
timeout: 1h
