from cirec_cli.commands.main import main

main()
