//! Opens or updates the pull request.
