from batchdeck.cli.main import main

main()
