from kernwright.cli import main

main()
