"""The dashboard: pages on loopback that show the desk and approve nothing."""
