from tests.core.policy.conftest import _quick_polls, any_company, company  # noqa: F401
