from homonym.cli.main import main

main()
