"""A game, its derivatives and its constraints, and the catalogue of built-in games."""

from gamecli.games.definition import Definition, catalogue_names
from gamecli.games.game import Game
from gamecli.games.reading import catalogue_game, read_game

__all__ = ["Definition", "Game", "catalogue_game", "catalogue_names", "read_game"]
