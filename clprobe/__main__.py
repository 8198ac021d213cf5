from clprobe.cli import main

main()
