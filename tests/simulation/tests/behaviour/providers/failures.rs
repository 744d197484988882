//! What Sika records of a prompt that failed, whatever code the provider gives for it.

use crate::support::*;

fn registered(world: &mut World, source: &str) -> Key {
    let key = world.open(source, 9000);
    world.register_for(&key, 9000, None);
    key
}

#[test]
fn a_push_with_a_result_code_that_sika_does_not_know_has_failed_and_is_rechecked() {
    let cases = [
        ("2029", "Failed due to an unresolved reason type."),
        ("1001", "Unable to lock subscriber, a transaction is already in process for the current subscriber"),
        ("E3008", "Error, the user has a bad debt contract."),
    ];
    for_each(cases, |(code, words)| {
        let mut world = world_of(&["daraja"]);
        world.answer("stkpushquery", json!({ "ResponseCode": "0", "ResultCode": code, "ResultDesc": words }));
        let key = registered(&mut world, "daraja");
        world.run_for(MINUTE);
        assert_has(
            &world.payment(&key),
            json!({ "status": "failed", "reason_code": "failed", "reason": words }),
        );
        assert_eq!(world.concerns(&key), [""; 0]);

        world.stop_scripts();
        world.happen(&key, Step::Approve);
        world.run_for(MINUTE * 12);
        assert_eq!(world.events(&key), ["failed 0", "approved 9000"]);
    });
}

#[test]
fn a_push_that_is_said_to_be_still_processing_is_pending_under_any_code() {
    for_each(["The transaction is still under processing", "The transaction is being processed"], |words| {
        let mut world = still_world("daraja");
        world.answer("stkpushquery", json!({ "ResultCode": "500.001.1001", "ResultDesc": words }));
        let key = registered(&mut world, "daraja");
        world.run_for(MINUTE);
        assert_eq!((&world.payment(&key)["status"], world.concerns(&key)), (&json!("pending"), vec![]));
    });
}

#[test]
fn airtel_s_code_and_message_are_kept_from_its_enquiry_or_its_callback_without_the_payer_s_balance() {
    let cases = [
        (
            "DP008001021",
            "Not enough funds. Balance: ZMW 1,203.50.",
            "insufficient_funds",
            "Not enough funds. Balance: ZMW ***.",
        ),
        ("DP008001023", "The PIN is wrong", "declined", "The PIN is wrong"),
        ("DP008001077", "Barred", "failed", "Barred"),
    ];
    for_each(pairs(cases, [true, false]), |((code, message, reason_code, reason), is_in_enquiry)| {
        let mut world = still_world("airtel");
        let key = registered(&mut world, "airtel");
        let mut enquiry = json!({ "data": { "transaction": { "status": "TF" } }, "status": { "response_code": "DP008001001" } });
        let mut callback = json!({ "transaction": { "id": key.transaction_id, "status_code": "TF" } });
        if is_in_enquiry {
            enquiry["status"]["response_code"] = code.into();
            enquiry["data"]["transaction"]["message"] = message.into();
        } else {
            callback["transaction"]["code"] = code.into();
            callback["transaction"]["message"] = message.into();
        }
        world.answer("/payments/", enquiry);
        world.send("airtel", &callback.to_string());
        assert_has(
            &world.state().shop[&key][0].data(),
            json!({ "status": "failed", "reason_code": reason_code, "reason": reason, "code": code[2..] }),
        );
    });
}
