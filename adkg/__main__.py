from adkg.cli import main

main()
