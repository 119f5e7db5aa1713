//! Real runs of Maven and Gradle.
