"""An unattended investment research desk. docs/architecture.md describes the floors."""
