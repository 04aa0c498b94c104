"""The child programs behind sql, sync and http nodes, and the secret masker."""
