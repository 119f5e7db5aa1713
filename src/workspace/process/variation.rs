//! The other settings that a test is rerun in, whatever its language.

use super::Command;
use crate::secrets;

/// The variation under which Python and Node also see a later date.
pub const LATER: u32 = 1;
/// The same setting, today.
pub const NOT_LATER: u32 = 3;
/// Another year, month, day and day of the week.
const DAYS_LATER: &str = "400";

impl Command {
    /// Project code with another time zone, locale, home, host name, user name and secrets; as it
    /// is for variation 0.
    pub fn varied(mut self, variation: u32) -> Self {
        let Some(policy) = self.policy.as_mut().filter(|_| variation > 0) else {
            return self;
        };
        policy.variation = variation;
        // Far to each side of UTC, and on any day of the year one of them has summer time.
        let (zone, locale, user) = match variation % 2 {
            1 => ("Pacific/Chatham", "C", "ada"),
            _ => ("America/Adak", "C.UTF-8", "grace"),
        };
        let mut variables = vec![("TZ", zone), ("LC_ALL", locale)];
        // A service knows the true user, password and time.
        if policy.services.is_empty() {
            let is_set = |name: &str| self.env.iter().any(|(set, _)| set == name);
            let users = ["USER", "LOGNAME"].into_iter().filter(|name| !is_set(name));
            variables.extend(users.map(|name| (name, user)));
            variables.extend((variation == LATER).then_some(("TW_LOOP_DAYS_LATER", DAYS_LATER)));
            for (name, value) in &mut self.env {
                if policy.passed.contains(name)
                    && let Some(other) = secrets::other_value(name, value)
                {
                    // It is as telling as the secret that it is made from.
                    secrets::learn(name, &other);
                    *value = other;
                }
            }
        }
        self.envs(variables)
    }

    /// Adds a word to a variable of options, as the command has it or inherits it.
    pub fn with_option(self, name: &str, option: &str) -> Self {
        let own = self.env.iter().rfind(|(set, _)| set == name);
        let before = (own.map(|(_, value)| value.clone())).or_else(|| std::env::var(name).ok());
        let options = format!("{} {option}", before.unwrap_or_default());
        self.env(name, options.trim_start())
    }
}
