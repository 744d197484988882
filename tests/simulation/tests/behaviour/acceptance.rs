//! Which of the shop's answers count as acceptance, and when Sika tries again.

use sika_core::{ledger::Delivery, wire::Response};

use crate::support::*;

/// A paid sale at a shop that gives this answer, and whether Sika took that for acceptance.
fn offer(world: &mut World, status: u16, retry_after: Option<&str>, body: &str) -> (Key, bool) {
    world.state().shop_answer =
        Some(Response { status, retry_after: retry_after.map(Into::into), body: body.into() });
    let key = world.open("generic", 9000);
    world.post("generic", &world.happen(&key, Step::Approve)[0]);
    world.run_for(SECOND);
    world.state().shop_answer = None;
    let delivery = world.state().record(&key).unwrap().outbox.events[0].delivery;
    (key, matches!(delivery, Delivery::Accepted(_)))
}

#[test]
fn a_web_page_or_a_php_error_is_not_acceptance_and_the_event_is_sent_again() {
    let after_a_notice = format!("{} Fatal error: out of memory", "x".repeat(1000));
    let after_blank_lines = format!("{}<html>", "\n".repeat(3000));
    let answers = [
        (202, "<html><head><meta http-equiv=\"refresh\" content=\"0;/captcha\"></head></html>"),
        (200, "<!DOCTYPE html>\n<title>One moment</title>"),
        (200, " \r\n\t<HTML lang=\"en\">"),
        (200, &after_blank_lines),
        (200, "<br />\n<b>Fatal error</b>:  Uncaught TypeError in hook.php"),
        (200, "PHP Parse error: syntax error in hook.php"),
        (200, &after_a_notice),
    ];
    for_each(answers, |(status, body)| {
        let mut world = still_world("generic");
        let (key, is_accepted) = offer(&mut world, status, None, body);
        world.run_for(SECOND * 10);
        assert_eq!((is_accepted, world.events(&key)), (false, vec!["approved 9000".into()]));
    });
}

#[test]
fn any_other_body_is_acceptance() {
    let past_the_first_kilobyte = format!("{} Fatal error", "x".repeat(1024));
    let bodies = [
        "",
        "OK",
        "<p>Thanks</p>",
        "<?xml version=\"1.0\"?><ok/>",
        r#"{"page":"<html>"}"#,
        "Warning: x",
        &past_the_first_kilobyte,
    ];
    for_each(bodies, |body| assert!(offer(&mut still_world("generic"), 200, None, body).1));
}

#[test]
fn accept_html_takes_a_page_but_still_no_php_error() {
    for_each([("<html>Thanks</html>", true), ("<html><b>Fatal error</b>", false)], |(body, is_accepted)| {
        let mut world = still_world("generic");
        world.deploy(|file, _| file["destination"]["accept_html"] = json!(true));
        assert_eq!(offer(&mut world, 200, None, body).1, is_accepted);
    });
}

#[test]
fn the_shop_s_retry_after_is_obeyed_on_429_and_503_for_up_to_15_minutes() {
    let cases = [
        (429, "120", 2),
        (503, "300", 5),
        (503, "Mon, 05 Oct 2026 09:04:10 GMT", 4),
        (429, "86400", 15),
        (429, "1791190900", 15),
        (429, "soon", 0),
        (500, "120", 0),
    ];
    for_each(cases, |(status, retry_after, minutes)| {
        let mut world = world_of(&["generic"]);
        let (key, _) = offer(&mut world, status, Some(retry_after), "");
        world.run_for(MINUTE * 17);
        let attempts = world.state().shop[&key][0].attempts.clone();
        assert_eq!((attempts[1].since(attempts[0]) + SECOND).as_secs() / 60, minutes);
    });
}
