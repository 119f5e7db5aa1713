//! The explorer of Python applications. Each framework has a file; `tw_application.py` shows the order of work.

use crate::explore::application::Explorer;

macro_rules! scripts {
    ($($name:literal),+) => { &[$(($name, include_str!($name))),+] };
}

pub const EXPLORER: Explorer = Explorer {
    files: scripts![
        "tw_application.py",
        "tw_actors.py",
        "tw_answers.py",
        "tw_arguments.py",
        "tw_callees.py",
        "tw_click.py",
        "tw_django.py",
        "tw_django_admin.py",
        "tw_django_commands.py",
        "tw_django_models.py",
        "tw_django_routes.py",
        "tw_effects.py",
        "tw_errors.py",
        "tw_extras.py",
        "tw_fastapi.py",
        "tw_fence.py",
        "tw_files.py",
        "tw_filters.py",
        "tw_flask.py",
        "tw_freshness.py",
        "tw_haste.py",
        "tw_host.py",
        "tw_host_pytest.py",
        "tw_marshmallow.py",
        "tw_methods.py",
        "tw_outcomes.py",
        "tw_own_stage.py",
        "tw_payloads.py",
        "tw_plans.py",
        "tw_project.py",
        "tw_reading.py",
        "tw_relevance.py",
        "tw_requests.py",
        "tw_routes.py",
        "tw_scene.py",
        "tw_script.py",
        "tw_search.py",
        "tw_selection.py",
        "tw_settings.py",
        "tw_setup.py",
        "tw_sqlalchemy.py",
        "tw_stand_ins.py",
        "tw_states.py",
        "tw_survey.py",
        "tw_terms.py",
        "tw_tokens.py",
        "tw_values.py",
        "tw_variations.py",
        "tw_watch.py",
        "tw_world.py"
    ],
    frameworks: r"(?m)^\s*(from|import) (flask|wtforms|fastapi|django|rest_framework|sqlalchemy|sqlmodel|click)",
    comes_first: false,
};
