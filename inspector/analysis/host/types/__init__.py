"""The types that cross between host and device, as each side's compiler lays them out."""
