from mixopt.cli.app import main

main()
