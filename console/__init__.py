"""The command line, the live view and reports. Each command is a thin shell on one Python call."""
