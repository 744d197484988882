//! The page in French.

use sika_core::attempt::Cause;

use super::Words;

pub(super) static WORDS: Words = Words {
    test_mode: "Mode test. Aucun argent réel ne circule.",
    amount: "Montant",
    still_due: "Reste à payer",
    total: "Total",
    paid_so_far: "Déjà payé",
    pay_by: "À payer avant le",
    how_to_pay: "Comment voulez-vous payer\u{a0}?",
    any_wallet: "Mobile money",
    card: "Carte bancaire",
    card_or_wallet: "Carte ou mobile money",
    by_prompt: "À valider sur votre téléphone",
    by_page: "Paiement sur une page sécurisée",
    rounded: "Arrondi à {}",
    phone: "Numéro de téléphone",
    phone_hint: "Le numéro du compte qui paie.",
    phone_hint_abroad: "Commencez par l’indicatif du pays, par exemple +221.",
    network: "Réseau",
    network_by_number: "D’après mon numéro",
    email: "Adresse e-mail",
    email_hint: "Pour votre reçu.",
    pay: "Payer {}",
    please_wait: "Veuillez patienter…",
    no_way_chosen: "Choisissez un moyen de paiement.",
    no_phone: "Saisissez votre numéro de téléphone.",
    wrong_phone: "Ce numéro de mobile ne peut pas payer par ce moyen. Vérifiez les chiffres.",
    wrong_network: "Choisissez votre réseau, ou un autre moyen de paiement.",
    no_email: "Saisissez votre adresse e-mail.",
    wrong_email: "Saisissez une adresse comme nom@example.com.",
    nothing_sent: "Rien n’a été envoyé.",
    order_too_often: "Trop de tentatives pour cette commande. Réessayez dans {} min, ou contactez le vendeur.",
    phone_too_often: "Ce numéro a reçu trop de demandes. Réessayez dans {} min, ou payez autrement.",
    not_paid: "Le paiement n’a pas abouti",
    is_down: "{}\u{a0}: indisponible pour le moment",
    page_is_open: "Vous avez commencé un paiement",
    go_on: "Continuer le paiement",
    may_be_paid_twice: "Une demande précédente peut encore être sur le téléphone. N’en validez qu’une.",
    in_question: "Le vendeur doit vérifier un paiement reçu. Contactez-le avant de payer à nouveau.",
    starting: "Lancement du paiement",
    check_phone: "Regardez votre téléphone",
    step_arrives: "Une demande de {} arrive sur votre téléphone.",
    step_pin: "Validez-la avec votre code secret. Ne le saisissez jamais sur une page web.",
    step_return: "Revenez sur cette page.",
    no_answer: "{} ne répond pas",
    no_answer_advice: "Une demande peut encore arriver sur votre téléphone. Dans ce cas, validez-la.",
    under_way: "Un paiement est en cours",
    approve_if_yours: "Si vous l’avez lancé, validez la demande sur votre téléphone.",
    not_confirmed: "Votre paiement n’est pas encore confirmé",
    do_not_pay_again: "Si vous avez payé, ne payez pas une seconde fois.",
    counting: "Confirmation du paiement",
    updates: "Cette page s’actualise seule.",
    look_again: "Vérifier à nouveau",
    soon_again: "Si rien n’arrive d’ici une minute, vous pourrez réessayer ou payer autrement.",
    again: "Réessayer ou payer autrement",
    paid: "Paiement reçu. Merci\u{a0}!",
    amount_paid: "Montant payé",
    paid_on: "Payé le",
    paid_to: "Payé à",
    overpaid: "{} ont été payés en trop. Contactez le vendeur pour un remboursement.",
    back_to_shop: "Retour à la boutique",
    refunded: "Cette commande a été payée",
    refunded_advice: "De l’argent a été remboursé depuis. Il n’y a rien à payer.",
    cancelled: "Cette commande est annulée",
    expired: "Ce lien a expiré",
    closed_advice: "Le paiement n’est plus possible. Contactez le vendeur si vous le souhaitez.",
    closed_with_money: "{} ont déjà été payés. Contactez le vendeur à ce sujet.",
    no_way: "Cette commande ne peut pas être payée ici",
    no_way_advice: "Demandez un autre moyen de paiement au vendeur.",
    not_found: "Ce lien ne fonctionne pas",
    not_found_advice: "Vérifiez qu’il est complet, ou demandez-en un nouveau au vendeur.",
    unavailable: "Cette page est indisponible pour le moment",
    unavailable_advice: "Si une demande est arrivée sur votre téléphone, vous pouvez encore la valider.",
    months: [
        "janvier",
        "février",
        "mars",
        "avril",
        "mai",
        "juin",
        "juillet",
        "août",
        "septembre",
        "octobre",
        "novembre",
        "décembre",
    ],
    advice,
};

fn advice(cause: Cause) -> &'static str {
    match cause {
        Cause::UnknownPayer => "Ce numéro n’a pas de compte sur ce réseau. Vérifiez-le, ou payez autrement.",
        Cause::PayerBusy => {
            "Une autre demande est ouverte sur ce téléphone. Attendez une minute, puis réessayez."
        }
        Cause::Amount => "Ce montant ne peut pas être payé par ce moyen. Payez autrement.",
        Cause::Unavailable => {
            "Le service de paiement est indisponible. Réessayez bientôt, ou payez autrement."
        }
        Cause::ShopSetup => {
            "Le vendeur ne peut pas accepter ce moyen de paiement pour le moment. Payez autrement."
        }
        Cause::PageLost => "La page de paiement n’a pas pu s’ouvrir. Réessayez.",
        Cause::NoMoney => "Le solde est insuffisant. Rechargez le compte, ou payez autrement.",
        Cause::Declined => "Le paiement a été refusé. Réessayez, ou payez autrement.",
        Cause::Cancelled => "Le paiement a été annulé. Réessayez quand vous voulez.",
        Cause::RanOut => "La demande a expiré avant d’être validée. Réessayez.",
        Cause::Replaced => "Une demande plus récente a remplacé celle-ci. Utilisez la nouvelle.",
        Cause::OrderClosed => "La commande est fermée. Il n’y a rien à payer.",
        Cause::AlreadyPaid => "Cette page a déjà été payée.",
        Cause::Other => "Vérifiez vos informations et réessayez, ou payez autrement.",
    }
}
