from gamecli.cli import main

main(prog_name="gamecli")
