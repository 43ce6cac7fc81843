//! Reading and checking manifests.

use hallpass::Manifest;
use http::Method;

use crate::support::CALENDAR;

#[test]
fn each_mistake_has_its_line_and_a_remedy() {
    for (right, wrong, problem) in [
        ("sensitive = true", "sensitve = true", "unknown key `sensitve`"),
        (
            r#"[scopes."holidays:read"]"#,
            r#"[scopes."holidays"]"#,
            "not of the form `resource:action`",
        ),
        (
            r#"route = "POST /events""#,
            r#"route = "GET /events/{other}""#,
            "two actions are on one route: `get_event`",
        ),
        (
            "[resources.calendar.details.places]",
            "[resources.calender.details.places]",
            "no scope has the resource `calender`",
        ),
        (r#"scope = "holidays:read""#, r#"scope = "holidays:list""#, "not declared"),
        (r#"narrower = "calendar:read""#, r#"narrower = "calendar:peek""#, "not declared"),
        (r#"changes = "reversible""#, r#"changes = "some""#, "not a kind of change"),
        ("GET /events/{id}", "GET /events/:id", "written `{name}`"),
        (r#"["location"]"#, r#"["places[0]"]"#, "not a field path"),
        (r#"["location"]"#, r#""location""#, "invalid type"),
        (r#"keep = ["time_zone"]"#, r#"response_headers = ["Set-Cookie"]"#, "never passes on"),
        (r#""Add events""#, "Add", "quoted"),
        ("sensitive = true", "mask = 'half'", "not a mask"),
        (r#"always = ["id"]"#, "time = ['days[*]']", "not one field"),
        (r#"always = ["id"]"#, "id_params = ['id']", "needs `id`"),
        (
            r#"always = ["id"]"#,
            "embeds = { host = 'people' }",
            "no scope has the resource `people`",
        ),
        (r#"records = "items[*]""#, "records = [{ path = 'a', if = 1 }]", "unknown key `if`"),
        (
            r#"records = "items[*]""#,
            "records = [{ path = 'a', when = { b = [] } }]",
            "no single value",
        ),
        (r#"keep = ["time_zone"]"#, "passes = ['video']", "not something that can pass"),
        (
            r#"keep = ["time_zone"]"#,
            "terms = { amount = 'total', currency = { value = 'EUR' } }",
            "not an accepted field",
        ),
        ("[actions.get_event]", "[actions.get_event]\nprompt = 'p'", "cannot be filtered"),
    ] {
        let text = CALENDAR.replacen(right, wrong, 1);
        let line = CALENDAR.lines().position(|line| line.contains(right)).unwrap() + 1;
        let found = text.parse::<Manifest>().unwrap_err();
        let mistake = &found.mistakes[0];
        assert!(mistake.problem.contains(problem) && !mistake.remedy.is_empty(), "{found}");
        assert_eq!(mistake.line, Some(line), "{found}");
    }
}

#[test]
fn a_file_as_editors_save_it_is_the_same_manifest() {
    let version = |text: &str| text.parse::<Manifest>().unwrap().version().to_owned();
    for saved in [
        CALENDAR.replace('\n', "\r\n"),
        format!("\u{feff}{CALENDAR}"),
        CALENDAR.replace(" = ", "\t=  ") + "# end",
    ] {
        assert_eq!(version(&saved), version(CALENDAR));
    }
    assert_ne!(version(&CALENDAR.replace("location", "place")), version(CALENDAR));
}

#[test]
fn a_literal_route_wins_over_a_parameter_and_a_rest_matches_the_remainder() {
    let action = |name, route| {
        format!("[actions.{name}]\nroute = \"GET {route}\"\nscope = \"calendar:read\"\n")
    };
    let text = [CALENDAR.into(), action("next", "/events/next"), action("file", "/files/{*rest}")]
        .concat();
    let manifest: Manifest = text.parse().unwrap();
    let found = ["/events/next", "/events/7", "/files/a/b", "/files"]
        .map(|path| Some(&*manifest.action_at(&Method::GET, path)?.name));
    assert_eq!(found, [Some("next"), Some("get_event"), Some("file"), None]);
}

#[test]
fn no_spelling_of_a_resource_gets_it_past_the_action_that_names_it() {
    let secret =
        "secret = { uri = 'notes://shared/secret', scope = 'notes:write', result = 'unfiltered' }";
    let manifest: Manifest = format!("{}{secret}", crate::mcp::NOTES).parse().unwrap();
    let reader = |rest: &str| Some(&*manifest.reader(&format!("notes://shared/{rest}"))?.name);
    assert_eq!([reader("secret"), reader("a%20b.txt")], [Some("secret"), Some("files")]);
    for rest in [
        "./secret",
        "%73ecret",
        "SECRET",
        "secret#",
        "secret ",
        "secret/",
        "/secret",
        "../own",
        "%252e%252e/own",
    ] {
        assert_eq!(reader(rest), None, "{rest}");
    }
}
