"""Our own files as text: reading, upgrading and editing them."""
