//! `tw-loop hunt [TARGET_PATH…]`: a session that looks only for bugs.

use super::session::{self, Args};
use super::{Context, Exit};
use crate::error::Result;
use crate::settings::Aim;

/// The flags that serve only the tests which a hunt does not write.
const IDLE_FLAGS: [&str; 5] = ["aim", "no_hunt", "min_gain", "patience", "goal"];

pub fn hide_if_idle(flag: clap::Arg) -> clap::Arg {
    let is_idle = IDLE_FLAGS.contains(&flag.get_id().as_str());
    flag.hide(is_idle)
}

pub fn run(context: &Context, mut args: Args) -> Result<Exit> {
    args.flags.aim_at(Aim::Bugs);
    session::run(context, &args)
}
