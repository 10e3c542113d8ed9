"""Amazon MSK's IAM sign-in: OAUTHBEARER, with a signed request as the token."""

import logging
from functools import cache, partial
from typing import Any

from processor.errors import UserError


@cache
def options(region: str) -> dict[str, Any]:
    """Clients call back from a thread of their own, so one that is not polled still refreshes."""
    logging.getLogger("botocore").setLevel(logging.WARNING)  # it reports each look for credentials
    _token(region)  # a client would wait 10 s for a token, and not say why it got none
    return {
        "security.protocol": "sasl_ssl",
        "sasl.mechanism": "OAUTHBEARER",
        "oauth_cb": partial(_token, region),
    }


def _token(region: str, _config: str | None = None) -> tuple[str, float]:
    try:
        from aws_msk_iam_sasl_signer import MSKAuthTokenProvider
    except ImportError as error:
        raise UserError(
            '--msk-region needs more packages. Install them with: pip install ".[msk]"'
        ) from error
    try:
        token, expiry_ms = MSKAuthTokenProvider.generate_auth_token(region)
    except Exception as error:
        # With no credentials the signer trips over None. Other errors may quote them.
        cause = "none were found" if isinstance(error, AttributeError) else type(error).__name__
        raise UserError(
            f"--msk-region needs AWS credentials ({cause}). Give the pod or machine a role, "
            "or set AWS_PROFILE, or AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY."
        ) from None
    return token, expiry_ms / 1000
