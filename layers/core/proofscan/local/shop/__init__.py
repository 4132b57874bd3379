"""A small shop to practise on, whose flaws can be switched one by one."""

from proofscan.local.shop.flaws import ALL_FLAWS, Flaw
from proofscan.local.shop.server import Shop, running_shop
from proofscan.local.shop.stock import ACCOUNTS

__all__ = ["ACCOUNTS", "ALL_FLAWS", "Flaw", "Shop", "running_shop"]
