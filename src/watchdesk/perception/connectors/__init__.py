"""Sources of data, as registered in connectors.yaml."""
