from watchdesk.interfaces.cli import main

main()
