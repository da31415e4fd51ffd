from numeracy.cli import main

main()
