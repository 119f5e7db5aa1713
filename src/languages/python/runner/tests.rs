//! Real projects under real runners.
