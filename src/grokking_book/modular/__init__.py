from .config import ModularConfig
from .recipes import RECIPES
