"""The built-in plugins. Like any other plugin, they import only `cirec_cli.plugin` from the core."""
