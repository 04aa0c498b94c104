"""Real kills and stalls of every kind of process, beside real work. See docs/guarantees.md."""

from batchdeck.scheduling import presence

# A failover then takes four seconds. This must come before the engine is imported.
presence.HEARTBEAT //= 5
presence.UNHEARD_AFTER //= 3
