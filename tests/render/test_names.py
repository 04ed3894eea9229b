import pytest

from inspector.model.program import Kernel
from inspector.render.views.names import short_names


def gemm(shape="128, 128, 16", element="lib::half_t"):
    tile = f"lib::gemm::Shape<{shape}>"
    mma = f"lib::gemm::Mma<{tile}, lib::Iterator<{tile}, {element}, lib::layout::RowMajor>, 4>"
    return f"lib::Kernel<lib::gemm::Gemm<{mma}, lib::Epilogue<{tile}, float>, false>>"


def named(*titles):
    return list(short_names(Kernel(f"k{n}", "", title, ()) for n, title in enumerate(titles)).values())


def test_a_name_that_is_short_already_stays_whole():
    assert named("image::blur<float, 3>", "image::blur<float, 5>") == ["image::blur<float, 3>", "image::blur<float, 5>"]


def test_a_long_name_alone_keeps_the_head_of_its_first_argument():
    assert named(gemm()) == ["Kernel<Gemm<…>>"]


def test_a_difference_that_is_repeated_deep_down_is_named_once():
    assert named(gemm(), gemm("64, 64, 32"), gemm(element="float")) == [
        "Kernel<Gemm<… Shape<128, 128, 16>, half_t …>>",
        "Kernel<Gemm<… Shape<64, 64, 32>, half_t …>>",
        "Kernel<Gemm<… Shape<128, 128, 16>, float …>>",
    ]


def test_outer_arguments_that_all_share_are_left_out():
    title = "attention<float, some::rather::long_policy_name, another::long_policy_name, {}, true>"
    assert named(title.format(64), title.format(128)) == ["attention<float, …, 64, …>", "attention<float, …, 128, …>"]


def test_overloads_get_their_parameters():
    kernels = [Kernel("_Z1kPf", "k", "k", ()), Kernel("_Z1kPdi", "k", "k", ())]
    assert list(short_names(kernels).values()) == ["k(float*)", "k(double*, int)"]


@pytest.mark.parametrize("other", [gemm(element="other::half_t"), gemm(), gemm().replace(", false", "")])
def test_no_two_kernels_get_one_name(other):
    assert len(set(named(gemm(), other))) == 2
