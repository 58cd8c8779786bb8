from fairwatch.cli.main import main

main()
