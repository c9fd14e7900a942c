import pytest

from udf_fuzzer import batches, rows


@pytest.mark.filterwarnings("ignore::SyntaxWarning", "ignore::DeprecationWarning")
@pytest.mark.filterwarnings("ignore::RuntimeWarning")
@pytest.mark.parametrize(("family", "seeds", "least_compiled"), [(rows, range(150), 0.75), (batches, range(80), 0.5)])
def test_generated_functions_give_cpythons_answers(spark, family, seeds, least_compiled):
    differences, compiled = family.check(spark, seeds)
    assert not differences, "\n\n".join(differences)
    assert compiled >= least_compiled
