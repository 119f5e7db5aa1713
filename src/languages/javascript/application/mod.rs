//! The explorer of JavaScript applications. Each framework has a file; `tw-explore.cjs` shows the order of work.

use crate::explore::application::Explorer;

macro_rules! scripts {
    ($($name:literal),+) => { &[$(($name, include_str!(concat!("../", $name)))),+] };
}

pub const EXPLORER: Explorer = Explorer {
    files: scripts![
        "application/tw-application.cjs",
        "application/tw-answers.cjs",
        "application/tw-calls.cjs",
        "application/tw-causes.cjs",
        "application/tw-compose.cjs",
        "application/tw-endpoint.cjs",
        "application/tw-examples.cjs",
        "application/tw-explore.cjs",
        "application/tw-express.cjs",
        "application/tw-habits.cjs",
        "application/tw-home.cjs",
        "application/tw-kit.cjs",
        "application/tw-layout.cjs",
        "application/tw-marks.cjs",
        "application/tw-page.cjs",
        "application/tw-playing.cjs",
        "application/tw-project.cjs",
        "application/tw-react.cjs",
        "application/tw-repeats.cjs",
        "application/tw-requests.cjs",
        "application/tw-routes.cjs",
        "application/tw-samples.cjs",
        "application/tw-scalars.cjs",
        "application/tw-schemas.cjs",
        "application/tw-screen.cjs",
        "application/tw-script.cjs",
        "application/tw-search.cjs",
        "application/tw-shapes.cjs",
        "application/tw-spies.cjs",
        "application/tw-stage.cjs",
        "application/tw-stand-ins.cjs",
        "application/tw-state.cjs",
        "application/tw-syntax.cjs",
        "application/tw-theatre.cjs",
        "application/tw-uses.cjs",
        "application/tw-values.cjs",
        "application/tw-workshop.cjs",
        "explore/tw-fence.cjs",
        "explore/tw-guest.cjs",
        "explore/tw-host.cjs"
    ],
    frameworks: concat!(
        r#"["'](react|express|@nestjs/\w+|knex|mongoose|sequelize|@prisma/client)["']|return\s*\(?\s*<[A-Za-z>]|=>\s*\(?\s*<\w+[ />]|\(_?req\b.*, res\b"#,
        r"|(?i:\bthis\.#?\w*(repo(sitory)?|service|client|gateway|store|db|mailer)\.\w+[(.])|await this\.#?\w+\.\w+\(",
    ),
    comes_first: true,
};
