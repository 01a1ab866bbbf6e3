# Where the collector gets its data. docs/data.md describes each kind.
connectors:
  files: {folder: inbox}
