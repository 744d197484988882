<?php

// Registers an order with Sika, as a checkout does before it asks the customer to pay.

declare(strict_types=1);

require __DIR__ . '/shop.php';

const SECONDS_TO_PAY = 60 * 60;

/** It is saved before Sika hears of it, because a repeated registration must give the same time. */
function deadline(string $reference): string
{
    $db = connect();
    write($db, 'INSERT OR IGNORE INTO checkouts VALUES (?, ?, NULL)', $reference, gmdate('c', time() + SECONDS_TO_PAY));
    return read($db, 'SELECT expires_at FROM checkouts WHERE reference = ?', $reference);
}

/** The amount is text, such as "100.00", because a float cannot hold money exactly. */
function placeOrder(string $reference, string $amount, string $currency): void
{
    $url = sikaUrl();
    $terms = [...compact('reference', 'amount', 'currency'), 'expires_at' => deadline($reference)];
    [$status, $answer] = callSika('/v1/orders', $terms);
    if (in_array($status, [400, 401, 403, 409], true)) {
        throw new RuntimeException("Sika refused the order: $answer->message");
    }
    if (!in_array($status, [200, 201], true) || $answer === null) {
        $reason = error_get_last()['message'] ?? "HTTP $status";
        throw new RuntimeException("Could not register the order at $url: $reason. It is safe to try again.");
    }
    $order = [$answer->reference, $answer->amount, $answer->currency];
    write(connect(), 'INSERT OR REPLACE INTO orders VALUES (?, ?, ?)', ...$order);
    echo "$reference: $answer->currency $answer->amount, $answer->status\n";
}

try {
    if ($argc !== 4) {
        throw new RuntimeException('Usage: order.php REFERENCE AMOUNT CURRENCY');
    }
    placeOrder($argv[1], $argv[2], $argv[3]);
} catch (Exception $error) {
    fwrite(STDERR, $error->getMessage() . "\n");
    exit(1);
}
