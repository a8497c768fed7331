from onyx_kernel._cli.root import main

main()
