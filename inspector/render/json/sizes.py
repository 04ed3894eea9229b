"""JSON for `diff --sizes`."""

from inspector.model.sizes import SizeChange, SizeComparison
from inspector.render.json.inspection import Json, dump


def sizes_json(comparison: SizeComparison) -> str:
    return dump(
        {
            "old": comparison.old,
            "new": comparison.new,
            "size": _sizes(comparison.size),
            "unpacked_size": _sizes(comparison.unpacked),
            "bytes": [{"label": change.name, **_sizes(change)} for change in comparison.contents],
            "files": [
                {"name": file.name, "old_name": file.old_name, **_sizes(file), "stored_change": file.stored_growth}
                for file in comparison.files
            ],
            "architectures": [{"arch": image.name, "kind": image.kind, **_sizes(image)} for image in comparison.images],
            "families": [
                {
                    "name": family.name,
                    **_sizes(family),
                    "shared_change": family.shared_growth,
                    "old_kernels": family.old_kernels,
                    "new_kernels": family.new_kernels,
                }
                for family in comparison.families
            ],
            "kernels": [{"title": kernel.name, **_sizes(kernel)} for kernel in comparison.kernels],
        }
    )


def _sizes(change: SizeChange) -> Json:
    return {"old": change.old, "new": change.new, "change": change.growth}
