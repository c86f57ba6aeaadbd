"""Client-independent checks of permission rules, confirmed with the client's matcher."""
