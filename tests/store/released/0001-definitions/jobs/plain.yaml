shell: /bin/sh
schedule: "0 1 * * *"
wait_for: arrived
run: "true"
