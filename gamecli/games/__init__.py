"""A game, its derivatives and its constraints, and the catalogue of built-in games."""

from gamecli.games.definition import Definition, catalogue_game, catalogue_names, read_game
from gamecli.games.game import Game

__all__ = ["Definition", "Game", "catalogue_game", "catalogue_names", "read_game"]
