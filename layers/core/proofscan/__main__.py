from proofscan.cli.main import main

main()
