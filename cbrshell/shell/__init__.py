"""The session, the prompt, help and the break loop."""
