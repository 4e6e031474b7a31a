"""Finding the targets: in documents (`search`), and in tables of uses (`selection`, `offsets`)."""
