openapi: 3.1.0
info:
  title: Sika
  version: "1"
  license: { name: MIT OR Apache-2.0, identifier: MIT OR Apache-2.0 }
  description: |
    Every call that Sika serves, and every event that it sends. Register an order, and ship when `order.paid` arrives.

    **Requests.** A body is a JSON object, in which null counts as left out. An unknown or repeated field gets 400, and
    a call that is refused changes nothing. Every call is safe to repeat, though each `redeliver` sends again.

    **Errors.** Each has `error`, a code to test, and `message`, for a person. Beside the answers that each call lists,
    an unknown path gets 404 with `not_found`, and a wrong method gets 405 with `method_not_allowed` and `Allow`.
    On AWS, the gateway in front of Sika can itself answer 429 or 5xx, with no `error`. Wait, and call again.

    **Later versions** can add fields, values and event types. Answer 2xx to an event whose type you do not know.
    Some generated clients refuse an unknown value, so generate yours again before you upgrade Sika.

    **Older events.** An event keeps the body that it was stored with, also when it is sent or redelivered after an
    upgrade. So the fields that Sika has gained are optional in `EventPayment` and `EventOrder`, and required in
    `Payment` and `Order`. Every event that this version makes has them all.
servers:
  - url: "{origin}"
    variables:
      origin:
        default: http://127.0.0.1:9000
        description: The address that `sika deploy` prints. The default is that of `sika dev`
tags:
  - { name: Orders, description: "What a customer owes, and how much of it is paid" }
  - { name: Attempts, description: Payments that Sika starts for an order }
  - { name: Payments, description: Each payment at each source }
  - { name: Concerns, description: What a person should look at }
  - { name: Providers, description: Where providers send their webhooks. A shop does not call these }
  - { name: Health, description: For uptime checks }
  - { name: Events, description: What Sika posts to the shop }

paths:
  /v1/orders:
    post:
      operationId: registerOrder
      tags: [Orders]
      summary: Register an order, or change the amount of one that was never paid
      description: >-
        Its payments are those with the same reference, from any source, whether they come before or after this call.
        Its order.paid can reach you before this answer.
      security: [{ writeKey: [] }, { operatorKey: [] }]
      requestBody:
        required: true
        content: { application/json: { schema: { $ref: "#/components/schemas/OrderRegistration" } } }
      responses:
        "200":
          $ref: "#/components/responses/Order"
          description: >-
            A repeat, or a change of the amount. Either can add the optional fields that were left out, except
            payments_since
        "201": { $ref: "#/components/responses/Order", description: Registered for the first time }
        "400": { $ref: "#/components/responses/InvalidRequest" }
        "401": { $ref: "#/components/responses/Unauthorized" }
        "403": { $ref: "#/components/responses/Forbidden" }
        "409":
          $ref: "#/components/responses/Conflict"
          description: >-
            It contradicts the earlier registration. With previous_amount_minor: the order is unknown, has been paid, or
            has another amount
        "413": { $ref: "#/components/responses/TooLarge" }
        "503": { $ref: "#/components/responses/Unavailable" }
    get:
      operationId: listOrders
      tags: [Orders]
      summary: List orders, newest first
      description: >-
        It gives the stored state, and asks no provider. Go on until next_cursor is null: a search for a rare status can
        give a short or empty page first.
      security: [{ readKey: [] }, { writeKey: [] }, { operatorKey: [] }]
      parameters:
        - name: reference
          in: query
          schema: { $ref: "#/components/schemas/NotBlank" }
          description: Finds any reference, also one that a path cannot carry
        - { name: status, in: query, schema: { $ref: "#/components/schemas/OrderStatus" } }
        - { $ref: "#/components/parameters/From" }
        - { $ref: "#/components/parameters/To" }
        - { $ref: "#/components/parameters/Limit" }
        - { $ref: "#/components/parameters/Cursor" }
      responses:
        "200": { $ref: "#/components/responses/OrderPage" }
        "400": { $ref: "#/components/responses/InvalidRequest" }
        "401": { $ref: "#/components/responses/Unauthorized" }
        "503": { $ref: "#/components/responses/Unavailable" }

  /v1/orders/{reference}:
    get:
      operationId: retrieveOrder
      tags: [Orders]
      summary: Read one order
      description: >-
        Sika first counts its payments again, and looks up the latest ten that are pending, as retrievePayment does.
      security: [{ readKey: [] }, { writeKey: [] }, { operatorKey: [] }]
      parameters:
        - { $ref: "#/components/parameters/OrderReference" }
      responses:
        "200": { $ref: "#/components/responses/Order" }
        "400": { $ref: "#/components/responses/InvalidRequest" }
        "401": { $ref: "#/components/responses/Unauthorized" }
        "404": { $ref: "#/components/responses/OrderNotFound" }
        "503": { $ref: "#/components/responses/Unavailable" }

  /v1/orders/{reference}/cancel:
    post:
      operationId: cancelOrder
      tags: [Orders]
      summary: Close an order that was never paid
      description: >-
        Sika sends order.cancelled. Money that comes afterwards sends order.paid_late, and never order.paid. The call
        has no fields.
      security: [{ writeKey: [] }, { operatorKey: [] }]
      parameters:
        - { $ref: "#/components/parameters/OrderReference" }
        - { $ref: "#/components/parameters/Actor" }
      responses:
        "200":
          $ref: "#/components/responses/Order"
          description: It is closed. One that was already cancelled or expired is unchanged
        "400": { $ref: "#/components/responses/InvalidRequest" }
        "401": { $ref: "#/components/responses/Unauthorized" }
        "403": { $ref: "#/components/responses/Forbidden" }
        "404": { $ref: "#/components/responses/OrderNotFound" }
        "409": { $ref: "#/components/responses/Conflict", description: It has been paid; refund its payments instead }
        "413": { $ref: "#/components/responses/TooLarge" }
        "503": { $ref: "#/components/responses/Unavailable" }

  /v1/orders/{reference}/reopen:
    post:
      operationId: reopenOrder
      tags: [Orders]
      summary: Open a cancelled or expired order again
      description: >-
        Sika sends order.paid if its payments cover it, and order.updated if they do not. An order that is already open
        only takes the new expires_at.
      security: [{ writeKey: [] }, { operatorKey: [] }]
      parameters:
        - { $ref: "#/components/parameters/OrderReference" }
        - { $ref: "#/components/parameters/Actor" }
      requestBody:
        required: false
        content: { application/json: { schema: { $ref: "#/components/schemas/OrderReopening" } } }
      responses:
        "200": { $ref: "#/components/responses/Order", description: "Done, or a repeat" }
        "400": { $ref: "#/components/responses/InvalidRequest" }
        "401": { $ref: "#/components/responses/Unauthorized" }
        "403": { $ref: "#/components/responses/Forbidden" }
        "404": { $ref: "#/components/responses/OrderNotFound" }
        "409":
          $ref: "#/components/responses/Conflict"
          description: It has been paid, so it cannot be given an expires_at
        "413": { $ref: "#/components/responses/TooLarge" }
        "503": { $ref: "#/components/responses/Unavailable" }

  /v1/orders/{reference}/dismiss:
    post:
      operationId: dismissOrderConcerns
      tags: [Orders]
      summary: Close an order's open concerns
      description: The same cause does not raise a dismissed concern again.
      security: [{ operatorKey: [] }]
      parameters:
        - { $ref: "#/components/parameters/OrderReference" }
        - { $ref: "#/components/parameters/Actor" }
      requestBody:
        required: false
        content: { application/json: { schema: { $ref: "#/components/schemas/OrderDismissal" } } }
      responses:
        "200": { $ref: "#/components/responses/Order", description: "Done, or it had none" }
        "400": { $ref: "#/components/responses/InvalidRequest" }
        "401": { $ref: "#/components/responses/Unauthorized" }
        "403": { $ref: "#/components/responses/Forbidden" }
        "404": { $ref: "#/components/responses/OrderNotFound" }
        "413": { $ref: "#/components/responses/TooLarge" }
        "503": { $ref: "#/components/responses/Unavailable" }

  /v1/orders/{reference}/redeliver:
    post:
      operationId: redeliverOrderEvents
      tags: [Orders]
      summary: Send an order's events again
      description: >-
        Every event that Sika still keeps is sent, accepted or not, with its id and its body. Each call sends them
        again. The call has no fields.
      security: [{ operatorKey: [] }]
      parameters:
        - { $ref: "#/components/parameters/OrderReference" }
        - { $ref: "#/components/parameters/Actor" }
      responses:
        "200": { $ref: "#/components/responses/Order", description: They are queued }
        "400": { $ref: "#/components/responses/InvalidRequest" }
        "401": { $ref: "#/components/responses/Unauthorized" }
        "403": { $ref: "#/components/responses/Forbidden" }
        "404": { $ref: "#/components/responses/OrderNotFound" }
        "409": { $ref: "#/components/responses/Conflict", description: Sending is switched off by deliver = false }
        "413": { $ref: "#/components/responses/TooLarge" }
        "503": { $ref: "#/components/responses/Unavailable" }

  /v1/attempts:
    post:
      operationId: startAttempt
      tags: [Attempts]
      summary: Ask a payer for an order's money
      description: >-
        The provider sends a prompt to the payer's phone, or gives a page to send them to. The answer comes within 10
        seconds. A provider's refusal is no error here, so read the attempt's status. A call that gets 4xx sends
        nothing, and does not use up its key. A new attempt replaces an open redirect of the same order.
      security: [{ writeKey: [] }, { operatorKey: [] }]
      parameters:
        - { $ref: "#/components/parameters/IdempotencyKey" }
      requestBody:
        required: true
        content:
          application/json:
            schema: { $ref: "#/components/schemas/AttemptRequest" }
            example: { reference: order-77, source: momo, phone: "024 000 0001" }
      responses:
        "200":
          $ref: "#/components/responses/Attempt"
          description: A repeat, which sends nothing. This is the attempt as it stands now
        "201": { $ref: "#/components/responses/Attempt", description: "It is stored, whatever the provider said" }
        "400":
          $ref: "#/components/responses/InvalidRequest"
          description: >-
            A field or the key is wrong, or the provider would refuse the request, as for a missing phone number or a
            currency that it does not take. The message names the field
        "401": { $ref: "#/components/responses/Unauthorized" }
        "403": { $ref: "#/components/responses/Forbidden" }
        "404": { $ref: "#/components/responses/OrderNotFound" }
        "409": { $ref: "#/components/responses/ConflictOrAttemptOpen" }
        "413": { $ref: "#/components/responses/TooLarge" }
        "503":
          $ref: "#/components/responses/Unavailable"
          description: The ledger cannot be reached. Make the call again, with the same key and body
    get:
      operationId: listAttempts
      tags: [Attempts]
      summary: List an order's attempts, newest first
      description: It gives the stored state, and asks no provider. An unknown order has none.
      security: [{ readKey: [] }, { writeKey: [] }, { operatorKey: [] }]
      parameters:
        - { name: reference, in: query, required: true, schema: { $ref: "#/components/schemas/NotBlank" } }
        - { $ref: "#/components/parameters/Limit" }
        - { $ref: "#/components/parameters/Cursor" }
      responses:
        "200": { $ref: "#/components/responses/AttemptPage" }
        "400": { $ref: "#/components/responses/InvalidRequest" }
        "401": { $ref: "#/components/responses/Unauthorized" }
        "503": { $ref: "#/components/responses/Unavailable" }

  /v1/attempts/{id}:
    get:
      operationId: retrieveAttempt
      tags: [Attempts]
      summary: Read one attempt
      description: While its outcome is open, Sika first asks the provider, as retrievePayment does.
      security: [{ readKey: [] }, { writeKey: [] }, { operatorKey: [] }]
      parameters:
        - { name: id, in: path, required: true, schema: { $ref: "#/components/schemas/NotBlank" } }
      responses:
        "200": { $ref: "#/components/responses/Attempt" }
        "400": { $ref: "#/components/responses/InvalidRequest" }
        "401": { $ref: "#/components/responses/Unauthorized" }
        "404": { $ref: "#/components/responses/AttemptNotFound" }
        "503": { $ref: "#/components/responses/Unavailable" }

  /v1/transactions:
    post:
      operationId: registerPayment
      tags: [Payments]
      summary: Register an expected payment, and start polling for it
      description: >-
        M-Pesa STK, Airtel Money and Orange Money give no amount. They need one above 0 here, and it becomes the
        payment's amount. Its currency must be KES for M-Pesa STK, and the source's own for Airtel Money.
      security: [{ writeKey: [] }, { operatorKey: [] }]
      requestBody:
        required: true
        content: { application/json: { schema: { $ref: "#/components/schemas/PaymentRegistration" } } }
      responses:
        "200": { $ref: "#/components/responses/Payment", description: "A repeat, which may add fields" }
        "201": { $ref: "#/components/responses/Payment", description: Registered for the first time }
        "400": { $ref: "#/components/responses/InvalidRequest" }
        "401": { $ref: "#/components/responses/Unauthorized" }
        "403": { $ref: "#/components/responses/Forbidden" }
        "409":
          $ref: "#/components/responses/Conflict"
          description: It contradicts an earlier registration, or the reference that an event has named
        "413": { $ref: "#/components/responses/TooLarge" }
        "503": { $ref: "#/components/responses/Unavailable" }
    get:
      operationId: listPayments
      tags: [Payments]
      summary: List payments, newest first
      description: >-
        It gives the stored state, and asks a provider only about idempotency_key. Go on until next_cursor is null: a
        search for a rare status can give a short or empty page first.
      security: [{ readKey: [] }, { writeKey: [] }, { operatorKey: [] }]
      parameters:
        - { name: source, in: query, schema: { type: string }, description: It may be one that you have removed }
        - { name: status, in: query, schema: { $ref: "#/components/schemas/PaymentStatus" } }
        - name: transaction_id
          in: query
          schema: { $ref: "#/components/schemas/NotBlank" }
          description: Finds any id, also one that a path cannot carry
        - { name: reference, in: query, schema: { $ref: "#/components/schemas/NotBlank" } }
        - { name: provider_reference, in: query, schema: { $ref: "#/components/schemas/NotBlank" } }
        - name: payer
          in: query
          schema: { $ref: "#/components/schemas/NotBlank" }
          description: A phone number. One with no calling code is looked for in every country where it can be one
        - { $ref: "#/components/parameters/From" }
        - { $ref: "#/components/parameters/To" }
        - { $ref: "#/components/parameters/Limit" }
        - { $ref: "#/components/parameters/Cursor" }
        - name: idempotency_key
          in: query
          schema: { $ref: "#/components/schemas/NotBlank" }
          description: >-
            With source, and without transaction_id: asks Web Rabbit for the payment that a request with this key
            created, and records it
      responses:
        "200": { $ref: "#/components/responses/PaymentPage" }
        "400": { $ref: "#/components/responses/InvalidRequest" }
        "401": { $ref: "#/components/responses/Unauthorized" }
        "502": { $ref: "#/components/responses/ProviderUnavailable" }
        "503": { $ref: "#/components/responses/Unavailable" }

  /v1/transactions/{transaction_id}:
    get:
      operationId: retrievePayment
      tags: [Payments]
      summary: Read one payment
      description: >-
        A pending payment is looked up first, unless that was done in the last 3 seconds. If the provider fails, or the
        call budget has no room, you get the stored state.
      security: [{ readKey: [] }, { writeKey: [] }, { operatorKey: [] }]
      parameters:
        - { $ref: "#/components/parameters/TransactionId" }
        - { name: source, in: query, schema: { type: string }, description: Needed when two sources share the id }
      responses:
        "200": { $ref: "#/components/responses/Payment" }
        "400": { $ref: "#/components/responses/InvalidRequest" }
        "401": { $ref: "#/components/responses/Unauthorized" }
        "404": { $ref: "#/components/responses/TransactionNotFound" }
        "409": { $ref: "#/components/responses/AmbiguousTransaction" }
        "503": { $ref: "#/components/responses/Unavailable" }

  /v1/transactions/{transaction_id}/assign:
    post:
      operationId: assignPayment
      tags: [Payments]
      summary: Give a payment to an order
      description: >-
        The payment takes the order's reference, and leaves the order that it had. Assigning it to its own order makes
        it count if it was left out as too_old or in_question.
      security: [{ operatorKey: [] }]
      parameters:
        - { $ref: "#/components/parameters/TransactionId" }
        - { $ref: "#/components/parameters/Actor" }
      requestBody:
        required: true
        content: { application/json: { schema: { $ref: "#/components/schemas/PaymentAssignment" } } }
      responses:
        "200": { $ref: "#/components/responses/Payment", description: "Done, or a repeat" }
        "400": { $ref: "#/components/responses/InvalidRequest" }
        "401": { $ref: "#/components/responses/Unauthorized" }
        "403": { $ref: "#/components/responses/Forbidden" }
        "404": { $ref: "#/components/responses/TransactionOrOrderNotFound" }
        "409":
          $ref: "#/components/responses/ConflictOrAmbiguous"
          description: >-
            The provider has not confirmed it, or a paid order needs it and force is not true. Or several sources have
            this id
        "413": { $ref: "#/components/responses/TooLarge" }
        "503": { $ref: "#/components/responses/Unavailable" }

  /v1/transactions/{transaction_id}/record:
    post:
      operationId: recordPayment
      tags: [Payments]
      summary: Record on a person's word that money came
      description: >-
        For cash or a bank transfer, use the source by-hand and an id of your own. At a provider's source, give the id
        or the receipt of a payment that Sika missed or could not confirm. The payment is approved, and counts for its
        order. If the provider confirms it later, it is not approved twice.
      security: [{ operatorKey: [] }]
      parameters:
        - { $ref: "#/components/parameters/TransactionId" }
        - { $ref: "#/components/parameters/Actor" }
      requestBody:
        required: true
        content: { application/json: { schema: { $ref: "#/components/schemas/PaymentRecording" } } }
      responses:
        "200": { $ref: "#/components/responses/Payment", description: "A repeat, which changes nothing" }
        "201": { $ref: "#/components/responses/Payment", description: Recorded for the first time }
        "400": { $ref: "#/components/responses/InvalidRequest" }
        "401": { $ref: "#/components/responses/Unauthorized" }
        "403": { $ref: "#/components/responses/Forbidden" }
        "404":
          $ref: "#/components/responses/OrderNotFound"
          description: You have registered orders, and none has this reference
        "409":
          $ref: "#/components/responses/Conflict"
          description: >-
            It contradicts an earlier recording, the provider, or the order that the payment has. Or it may be a payment
            that Sika has under another id, which the message names
        "413": { $ref: "#/components/responses/TooLarge" }
        "503": { $ref: "#/components/responses/Unavailable" }

  /v1/transactions/{transaction_id}/void:
    post:
      operationId: voidRecording
      tags: [Payments]
      summary: Undo a payment or a refund that was recorded by mistake
      description: >-
        It moves no money. Voiding a payment sends payment.corrected, and leaves its id free for another recording.
        Voiding a refund raises the balance again, and sends payment.updated.
      security: [{ operatorKey: [] }]
      parameters:
        - { $ref: "#/components/parameters/TransactionId" }
        - { $ref: "#/components/parameters/Actor" }
      requestBody:
        required: false
        content: { application/json: { schema: { $ref: "#/components/schemas/Voiding" } } }
      responses:
        "200": { $ref: "#/components/responses/Payment", description: "Done, or a repeat" }
        "400": { $ref: "#/components/responses/InvalidRequest" }
        "401": { $ref: "#/components/responses/Unauthorized" }
        "403": { $ref: "#/components/responses/Forbidden" }
        "404": { $ref: "#/components/responses/TransactionOrRefundNotFound" }
        "409":
          $ref: "#/components/responses/ConflictOrAmbiguous"
          description: The provider has reported it, or nobody has recorded it. Or several sources have this id
        "413": { $ref: "#/components/responses/TooLarge" }
        "503": { $ref: "#/components/responses/Unavailable" }

  /v1/transactions/{transaction_id}/dismiss:
    post:
      operationId: dismissPaymentConcerns
      tags: [Payments]
      summary: Close a payment's open concerns
      description: The same cause does not raise a dismissed concern again.
      security: [{ operatorKey: [] }]
      parameters:
        - { $ref: "#/components/parameters/TransactionId" }
        - { $ref: "#/components/parameters/Actor" }
      requestBody:
        required: false
        content: { application/json: { schema: { $ref: "#/components/schemas/PaymentDismissal" } } }
      responses:
        "200": { $ref: "#/components/responses/Payment", description: "Done, or it had none" }
        "400": { $ref: "#/components/responses/InvalidRequest" }
        "401": { $ref: "#/components/responses/Unauthorized" }
        "403": { $ref: "#/components/responses/Forbidden" }
        "404": { $ref: "#/components/responses/TransactionNotFound" }
        "409": { $ref: "#/components/responses/AmbiguousTransaction" }
        "413": { $ref: "#/components/responses/TooLarge" }
        "503": { $ref: "#/components/responses/Unavailable" }

  /v1/transactions/{transaction_id}/redeliver:
    post:
      operationId: redeliverPaymentEvents
      tags: [Payments]
      summary: Send a payment's events again, or release a withheld payment
      description: >-
        Every event that Sika still keeps is sent, accepted or not, with its id and its body. Each call sends them
        again.
      security: [{ operatorKey: [] }]
      parameters:
        - { $ref: "#/components/parameters/TransactionId" }
        - { $ref: "#/components/parameters/Actor" }
      requestBody:
        required: false
        content: { application/json: { schema: { $ref: "#/components/schemas/PaymentRedelivery" } } }
      responses:
        "200": { $ref: "#/components/responses/Payment", description: They are queued }
        "400": { $ref: "#/components/responses/InvalidRequest" }
        "401": { $ref: "#/components/responses/Unauthorized" }
        "403": { $ref: "#/components/responses/Forbidden" }
        "404": { $ref: "#/components/responses/TransactionNotFound" }
        "409":
          $ref: "#/components/responses/ConflictOrAmbiguous"
          description: Sending is switched off by deliver = false, or several sources have this id
        "413": { $ref: "#/components/responses/TooLarge" }
        "503": { $ref: "#/components/responses/Unavailable" }

  /v1/refunds:
    post:
      operationId: recordRefund
      tags: [Payments]
      summary: Record a refund that you made where no provider reports it
      description: >-
        For MTN MoMo, M-Pesa, Airtel Money, Orange Money, pawaPay, by-hand, and a generic source with no refunded field.
        It moves no money. It lowers the payment's balance and sends payment.refunded.
      security: [{ writeKey: [] }, { operatorKey: [] }]
      parameters:
        - { $ref: "#/components/parameters/Actor" }
      requestBody:
        required: true
        content: { application/json: { schema: { $ref: "#/components/schemas/RefundRecording" } } }
      responses:
        "200": { $ref: "#/components/responses/Payment", description: "A repeat, which changes nothing" }
        "201": { $ref: "#/components/responses/Payment", description: Recorded for the first time }
        "400": { $ref: "#/components/responses/InvalidRequest" }
        "401": { $ref: "#/components/responses/Unauthorized" }
        "403": { $ref: "#/components/responses/Forbidden" }
        "404": { $ref: "#/components/responses/TransactionNotFound" }
        "409":
          $ref: "#/components/responses/Conflict"
          description: >-
            Another amount under this refund_id, more than the balance, too many refunds, a payment with no amount, or a
            provider that reports its own refunds
        "413": { $ref: "#/components/responses/TooLarge" }
        "503": { $ref: "#/components/responses/Unavailable" }

  /v1/concerns:
    get:
      operationId: listConcerns
      tags: [Concerns]
      summary: List the open concerns of payments and orders, newest first
      description: >-
        The concerns of one payment or order stand together, at the time of its latest. Go on until next_cursor is null:
        a search for a rare kind can give a short or empty page first.
      security: [{ readKey: [] }, { writeKey: [] }, { operatorKey: [] }]
      parameters:
        - { name: kind, in: query, schema: { $ref: "#/components/schemas/ConcernKind" } }
        - { $ref: "#/components/parameters/Limit" }
        - { $ref: "#/components/parameters/Cursor" }
      responses:
        "200": { $ref: "#/components/responses/ConcernPage" }
        "400": { $ref: "#/components/responses/InvalidRequest" }
        "401": { $ref: "#/components/responses/Unauthorized" }
        "503": { $ref: "#/components/responses/Unavailable" }

  /webhooks/{source}:
    post:
      operationId: postWebhook
      tags: [Providers]
      summary: Take a provider's signed webhook
      description: The signature is in the provider's own header, and is checked with the source's webhook secret.
      security: []
      parameters:
        - { $ref: "#/components/parameters/Source" }
      requestBody: { $ref: "#/components/requestBodies/ProviderWebhook" }
      responses:
        "200": { $ref: "#/components/responses/Acknowledgement" }
        "401": { $ref: "#/components/responses/NotAuthentic" }
        "404": { $ref: "#/components/responses/UnknownSource" }
        "413": { $ref: "#/components/responses/TooLarge", description: The body is over 256 KiB }
        "503": { $ref: "#/components/responses/NotStored" }
    put:
      operationId: putWebhook
      tags: [Providers]
      summary: Take a provider's signed webhook, by PUT
      description: The same as the POST.
      security: []
      parameters:
        - { $ref: "#/components/parameters/Source" }
      requestBody: { $ref: "#/components/requestBodies/ProviderWebhook" }
      responses:
        "200": { $ref: "#/components/responses/Acknowledgement" }
        "401": { $ref: "#/components/responses/NotAuthentic" }
        "404": { $ref: "#/components/responses/UnknownSource" }
        "413": { $ref: "#/components/responses/TooLarge", description: The body is over 256 KiB }
        "503": { $ref: "#/components/responses/NotStored" }

  /webhooks/{source}/{token}:
    post:
      operationId: postWebhookWithToken
      tags: [Providers]
      summary: Take a callback from a provider that does not sign
      description: >-
        For MTN MoMo, M-Pesa, Airtel Money, pawaPay and Hubtel. Sika asks the provider before it believes the callback.
      security: []
      parameters:
        - { $ref: "#/components/parameters/Source" }
        - { $ref: "#/components/parameters/Token" }
      requestBody: { $ref: "#/components/requestBodies/ProviderWebhook" }
      responses:
        "200": { $ref: "#/components/responses/Acknowledgement" }
        "401": { $ref: "#/components/responses/NotAuthentic" }
        "404": { $ref: "#/components/responses/UnknownSource" }
        "413": { $ref: "#/components/responses/TooLarge", description: The body is over 256 KiB }
        "503": { $ref: "#/components/responses/NotStored" }
    put:
      operationId: putWebhookWithToken
      tags: [Providers]
      summary: Take a callback from a provider that does not sign, by PUT
      description: The same as the POST.
      security: []
      parameters:
        - { $ref: "#/components/parameters/Source" }
        - { $ref: "#/components/parameters/Token" }
      requestBody: { $ref: "#/components/requestBodies/ProviderWebhook" }
      responses:
        "200": { $ref: "#/components/responses/Acknowledgement" }
        "401": { $ref: "#/components/responses/NotAuthentic" }
        "404": { $ref: "#/components/responses/UnknownSource" }
        "413": { $ref: "#/components/responses/TooLarge", description: The body is over 256 KiB }
        "503": { $ref: "#/components/responses/NotStored" }

  /webhooks/{source}/{token}/{transaction_id}:
    post:
      operationId: postWebhookForPayment
      tags: [Providers]
      summary: Take a callback whose address names its payment
      description: Orange Money's address must end in the payment's id, and MTN MoMo's can.
      security: []
      parameters:
        - { $ref: "#/components/parameters/Source" }
        - { $ref: "#/components/parameters/Token" }
        - { name: transaction_id, in: path, required: true, schema: { type: string } }
      requestBody: { $ref: "#/components/requestBodies/ProviderWebhook" }
      responses:
        "200": { $ref: "#/components/responses/Acknowledgement" }
        "401": { $ref: "#/components/responses/NotAuthentic" }
        "404": { $ref: "#/components/responses/UnknownSource" }
        "413": { $ref: "#/components/responses/TooLarge", description: The body is over 256 KiB }
        "503": { $ref: "#/components/responses/NotStored" }
    put:
      operationId: putWebhookForPayment
      tags: [Providers]
      summary: Take a callback whose address names its payment, by PUT
      description: The same as the POST.
      security: []
      parameters:
        - { $ref: "#/components/parameters/Source" }
        - { $ref: "#/components/parameters/Token" }
        - { name: transaction_id, in: path, required: true, schema: { type: string } }
      requestBody: { $ref: "#/components/requestBodies/ProviderWebhook" }
      responses:
        "200": { $ref: "#/components/responses/Acknowledgement" }
        "401": { $ref: "#/components/responses/NotAuthentic" }
        "404": { $ref: "#/components/responses/UnknownSource" }
        "413": { $ref: "#/components/responses/TooLarge", description: The body is over 256 KiB }
        "503": { $ref: "#/components/responses/NotStored" }

  /health:
    get:
      operationId: checkHealth
      tags: [Health]
      summary: Check that Sika can be reached
      description: It does not check the ledger or the providers. `sika doctor` does.
      security: []
      responses:
        "200": { $ref: "#/components/responses/Health" }

webhooks:
  order.paid:
    post:
      operationId: onOrderPaid
      tags: [Events]
      summary: The order is covered for the first time. Ship on this
      description: >-
        It is sent at most once, and never merged into a later event. Its id depends only on the mode and the reference.
      security: [{ signature: [] }]
      parameters: [{ $ref: "#/components/parameters/EventId" }, { $ref: "#/components/parameters/SignedAt" }]
      requestBody:
        required: true
        content: { application/json: { schema: { $ref: "#/components/schemas/OrderPaidEvent" } } }
      responses: { 2XX: { $ref: "#/components/responses/Accepted" } }
  order.underpaid:
    post:
      operationId: onOrderUnderpaid
      tags: [Events]
      summary: Money came, and the order has never been covered
      security: [{ signature: [] }]
      parameters: [{ $ref: "#/components/parameters/EventId" }, { $ref: "#/components/parameters/SignedAt" }]
      requestBody:
        required: true
        content: { application/json: { schema: { $ref: "#/components/schemas/OrderUnderpaidEvent" } } }
      responses: { 2XX: { $ref: "#/components/responses/Accepted" } }
  order.overpaid:
    post:
      operationId: onOrderOverpaid
      tags: [Events]
      summary: excess_minor rose, so the customer is owed money
      description: It follows order.paid if one payment does both.
      security: [{ signature: [] }]
      parameters: [{ $ref: "#/components/parameters/EventId" }, { $ref: "#/components/parameters/SignedAt" }]
      requestBody:
        required: true
        content: { application/json: { schema: { $ref: "#/components/schemas/OrderOverpaidEvent" } } }
      responses: { 2XX: { $ref: "#/components/responses/Accepted" } }
  order.refunded:
    post:
      operationId: onOrderRefunded
      tags: [Events]
      summary: The order was covered once, paid_minor fell, and it is not covered now
      description: A chargeback, a reversal, a correction or a forced move does this too.
      security: [{ signature: [] }]
      parameters: [{ $ref: "#/components/parameters/EventId" }, { $ref: "#/components/parameters/SignedAt" }]
      requestBody:
        required: true
        content: { application/json: { schema: { $ref: "#/components/schemas/OrderRefundedEvent" } } }
      responses: { 2XX: { $ref: "#/components/responses/Accepted" } }
  order.updated:
    post:
      operationId: onOrderUpdated
      tags: [Events]
      summary: paid_minor changed in any other way, or the order was reopened and is not covered
      security: [{ signature: [] }]
      parameters: [{ $ref: "#/components/parameters/EventId" }, { $ref: "#/components/parameters/SignedAt" }]
      requestBody:
        required: true
        content: { application/json: { schema: { $ref: "#/components/schemas/OrderUpdatedEvent" } } }
      responses: { 2XX: { $ref: "#/components/responses/Accepted" } }
  order.cancelled:
    post:
      operationId: onOrderCancelled
      tags: [Events]
      summary: The order was cancelled
      security: [{ signature: [] }]
      parameters: [{ $ref: "#/components/parameters/EventId" }, { $ref: "#/components/parameters/SignedAt" }]
      requestBody:
        required: true
        content: { application/json: { schema: { $ref: "#/components/schemas/OrderCancelledEvent" } } }
      responses: { 2XX: { $ref: "#/components/responses/Accepted" } }
  order.expired:
    post:
      operationId: onOrderExpired
      tags: [Events]
      summary: The order was not covered by its expires_at
      description: Sika first waits up to 5 minutes for a payment that is still pending.
      security: [{ signature: [] }]
      parameters: [{ $ref: "#/components/parameters/EventId" }, { $ref: "#/components/parameters/SignedAt" }]
      requestBody:
        required: true
        content: { application/json: { schema: { $ref: "#/components/schemas/OrderExpiredEvent" } } }
      responses: { 2XX: { $ref: "#/components/responses/Accepted" } }
  order.paid_late:
    post:
      operationId: onOrderPaidLate
      tags: [Events]
      summary: Money came for an order that is cancelled or expired
      description: Do not ship on this. Refund the money, assign it to another order, or reopen this one.
      security: [{ signature: [] }]
      parameters: [{ $ref: "#/components/parameters/EventId" }, { $ref: "#/components/parameters/SignedAt" }]
      requestBody:
        required: true
        content: { application/json: { schema: { $ref: "#/components/schemas/OrderPaidLateEvent" } } }
      responses: { 2XX: { $ref: "#/components/responses/Accepted" } }
  payment.approved:
    post:
      operationId: onPaymentApproved
      tags: [Events]
      summary: The payment is approved for the first time
      description: It is sent at most once. Its id depends only on the mode, the source and the transaction id.
      security: [{ signature: [] }]
      parameters: [{ $ref: "#/components/parameters/EventId" }, { $ref: "#/components/parameters/SignedAt" }]
      requestBody:
        required: true
        content: { application/json: { schema: { $ref: "#/components/schemas/PaymentApprovedEvent" } } }
      responses: { 2XX: { $ref: "#/components/responses/Accepted" } }
  payment.failed:
    post:
      operationId: onPaymentFailed
      tags: [Events]
      summary: The payment was not collected
      description: It is sent once, and the payment can still be approved later.
      security: [{ signature: [] }]
      parameters: [{ $ref: "#/components/parameters/EventId" }, { $ref: "#/components/parameters/SignedAt" }]
      requestBody:
        required: true
        content: { application/json: { schema: { $ref: "#/components/schemas/PaymentFailedEvent" } } }
      responses: { 2XX: { $ref: "#/components/responses/Accepted" } }
  payment.mismatched:
    post:
      operationId: onPaymentMismatched
      tags: [Events]
      summary: The payment was collected, but for less than was registered or in another currency
      description: A late registration sends it after payment.approved.
      security: [{ signature: [] }]
      parameters: [{ $ref: "#/components/parameters/EventId" }, { $ref: "#/components/parameters/SignedAt" }]
      requestBody:
        required: true
        content: { application/json: { schema: { $ref: "#/components/schemas/PaymentMismatchedEvent" } } }
      responses: { 2XX: { $ref: "#/components/responses/Accepted" } }
  payment.refunded:
    post:
      operationId: onPaymentRefunded
      tags: [Events]
      summary: refunded_minor rose
      security: [{ signature: [] }]
      parameters: [{ $ref: "#/components/parameters/EventId" }, { $ref: "#/components/parameters/SignedAt" }]
      requestBody:
        required: true
        content: { application/json: { schema: { $ref: "#/components/schemas/PaymentRefundedEvent" } } }
      responses: { 2XX: { $ref: "#/components/responses/Accepted" } }
  payment.disputed:
    post:
      operationId: onPaymentDisputed
      tags: [Events]
      summary: A dispute opened, or was lost for part of the balance
      description: The status does not change.
      security: [{ signature: [] }]
      parameters: [{ $ref: "#/components/parameters/EventId" }, { $ref: "#/components/parameters/SignedAt" }]
      requestBody:
        required: true
        content: { application/json: { schema: { $ref: "#/components/schemas/PaymentDisputedEvent" } } }
      responses: { 2XX: { $ref: "#/components/responses/Accepted" } }
  payment.reversed:
    post:
      operationId: onPaymentReversed
      tags: [Events]
      summary: The payment was taken back, or a lost dispute left nothing of it
      description: If the reversal reaches Sika before the approval, you get only this event.
      security: [{ signature: [] }]
      parameters: [{ $ref: "#/components/parameters/EventId" }, { $ref: "#/components/parameters/SignedAt" }]
      requestBody:
        required: true
        content: { application/json: { schema: { $ref: "#/components/schemas/PaymentReversedEvent" } } }
      responses: { 2XX: { $ref: "#/components/responses/Accepted" } }
  payment.corrected:
    post:
      operationId: onPaymentCorrected
      tags: [Events]
      summary: The payment was approved by mistake, or its recording was voided. Undo any credit
      security: [{ signature: [] }]
      parameters: [{ $ref: "#/components/parameters/EventId" }, { $ref: "#/components/parameters/SignedAt" }]
      requestBody:
        required: true
        content: { application/json: { schema: { $ref: "#/components/schemas/PaymentCorrectedEvent" } } }
      responses: { 2XX: { $ref: "#/components/responses/Accepted" } }
  payment.unresolved:
    post:
      operationId: onPaymentUnresolved
      tags: [Events]
      summary: The payment is still pending after 72 hours
      security: [{ signature: [] }]
      parameters: [{ $ref: "#/components/parameters/EventId" }, { $ref: "#/components/parameters/SignedAt" }]
      requestBody:
        required: true
        content: { application/json: { schema: { $ref: "#/components/schemas/PaymentUnresolvedEvent" } } }
      responses: { 2XX: { $ref: "#/components/responses/Accepted" } }
  payment.updated:
    post:
      operationId: onPaymentUpdated
      tags: [Events]
      summary: The payment's balance, status or reference changed in any other way
      security: [{ signature: [] }]
      parameters: [{ $ref: "#/components/parameters/EventId" }, { $ref: "#/components/parameters/SignedAt" }]
      requestBody:
        required: true
        content: { application/json: { schema: { $ref: "#/components/schemas/PaymentUpdatedEvent" } } }
      responses: { 2XX: { $ref: "#/components/responses/Accepted" } }
  sika.test:
    post:
      operationId: onSikaTest
      tags: [Events]
      summary: A test from `sika doctor`. Accept it, and ship nothing
      description: >-
        Its data has the shape of a pending payment, with the source sika and a balance of 0. It has a new id each time,
        and is not sent again.
      security: [{ signature: [] }]
      parameters: [{ $ref: "#/components/parameters/EventId" }, { $ref: "#/components/parameters/SignedAt" }]
      requestBody:
        required: true
        content: { application/json: { schema: { $ref: "#/components/schemas/SikaTestEvent" } } }
      responses: { 2XX: { $ref: "#/components/responses/Accepted" } }

components:
  securitySchemes:
    readKey: { type: http, scheme: bearer, description: One of SIKA_READ_KEYS }
    writeKey: { type: http, scheme: bearer, description: One of SIKA_WRITE_KEYS. It also reads }
    operatorKey: { type: http, scheme: bearer, description: One of SIKA_OPERATOR_KEYS. It also reads and writes }
    signature:
      type: apiKey
      in: header
      name: webhook-signature
      description: A Standard Webhooks signature of the raw body, made with SIKA_DESTINATION_SECRET

  parameters:
    OrderReference:
      name: reference
      in: path
      required: true
      schema: { $ref: "#/components/schemas/NotBlank" }
      description: Percent-encoded. To read an order whose reference holds ? or %, or ends with /, use listOrders
    TransactionId:
      name: transaction_id
      in: path
      required: true
      schema: { $ref: "#/components/schemas/NotBlank" }
      description: Percent-encoded. To read a payment whose id holds ? or %, or ends with /, use listPayments
    Actor:
      name: Sika-Actor
      in: header
      schema: { type: string, maxLength: 200 }
      description: Who acts, for the history, in up to 200 bytes. Sika does not verify it
    IdempotencyKey:
      name: Idempotency-Key
      in: header
      required: true
      schema: { type: string, minLength: 1, maxLength: 255, pattern: "\\S" }
      description: >-
        Your name for this one try, such as a UUID. One key charges a payer at most once, so keep it for a repeat, and
        make a new one for a new try. No two orders can share a key
    From: { name: from, in: query, schema: { type: string }, description: "The first created_at: a UTC date or time" }
    To: { name: to, in: query, schema: { type: string }, description: The first created_at that is left out }
    Limit: { name: limit, in: query, schema: { type: integer, minimum: 1, maximum: 100, default: 25 } }
    Cursor: { name: cursor, in: query, schema: { type: string }, description: The last page's next_cursor }
    Source: { name: source, in: path, required: true, schema: { type: string }, description: Its name in sika.toml }
    Token: { name: token, in: path, required: true, schema: { type: string }, description: The source's webhook secret }
    EventId: { name: webhook-id, in: header, required: true, schema: { type: string }, description: The event's id }
    SignedAt:
      name: webhook-timestamp
      in: header
      required: true
      schema: { type: string, pattern: "^[0-9]+$" }
      description: When this attempt was signed, in Unix seconds

  requestBodies:
    ProviderWebhook:
      description: The provider's own bytes, up to 256 KiB, under any Content-Type
      required: true
      content: { application/octet-stream: { schema: { type: string, format: binary } } }

  responses:
    Order:
      description: The order
      content: { application/json: { schema: { $ref: "#/components/schemas/Order" } } }
    OrderPage:
      description: One page
      content: { application/json: { schema: { $ref: "#/components/schemas/OrderPage" } } }
    Attempt:
      description: The attempt
      content: { application/json: { schema: { $ref: "#/components/schemas/Attempt" } } }
    AttemptPage:
      description: One page
      content: { application/json: { schema: { $ref: "#/components/schemas/AttemptPage" } } }
    Payment:
      description: The payment
      content: { application/json: { schema: { $ref: "#/components/schemas/Payment" } } }
    PaymentPage:
      description: One page
      content: { application/json: { schema: { $ref: "#/components/schemas/PaymentPage" } } }
    ConcernPage:
      description: One page
      content: { application/json: { schema: { $ref: "#/components/schemas/ConcernPage" } } }
    Health:
      description: Sika can be reached
      content: { application/json: { schema: { $ref: "#/components/schemas/Health" } } }
    Acknowledgement:
      description: It is from the provider, and it is queued. So are replays, test events and unreadable bodies
      content: { application/json: { schema: { $ref: "#/components/schemas/Acknowledgement" } } }
    InvalidRequest:
      description: A field, a parameter or a header is wrong, and the message names it
      content: { application/json: { schema: { $ref: "#/components/schemas/InvalidRequestError" } } }
    Unauthorized:
      description: The key is missing or wrong
      headers: { WWW-Authenticate: { required: true, schema: { type: string, enum: [Bearer] } } }
      content: { application/json: { schema: { $ref: "#/components/schemas/UnauthorizedError" } } }
    Forbidden:
      description: This kind of key may not make this call
      content: { application/json: { schema: { $ref: "#/components/schemas/ForbiddenError" } } }
    OrderNotFound:
      description: No order is registered under this reference, though payments may have it
      content: { application/json: { schema: { $ref: "#/components/schemas/OrderNotFoundError" } } }
    AttemptNotFound:
      description: No attempt has this id
      content: { application/json: { schema: { $ref: "#/components/schemas/AttemptNotFoundError" } } }
    TransactionNotFound:
      description: Sika has no record of the payment, which does not mean that it failed
      content: { application/json: { schema: { $ref: "#/components/schemas/TransactionNotFoundError" } } }
    Conflict:
      description: It contradicts what is recorded
      content: { application/json: { schema: { $ref: "#/components/schemas/ConflictError" } } }
    AmbiguousTransaction:
      description: Several sources have this id, so give source
      content: { application/json: { schema: { $ref: "#/components/schemas/AmbiguousTransactionError" } } }
    TooLarge:
      description: The body is over 32 KiB
      content: { application/json: { schema: { $ref: "#/components/schemas/TooLargeError" } } }
    ProviderUnavailable:
      description: The provider did not answer about idempotency_key
      content: { application/json: { schema: { $ref: "#/components/schemas/ProviderUnavailableError" } } }
    Unavailable:
      description: The ledger cannot be reached. The call may have taken effect; make it again
      content: { application/json: { schema: { $ref: "#/components/schemas/UnavailableError" } } }
    NotAuthentic:
      description: The signature or the token is wrong, or the signed time is more than 5 minutes from now
      content: { application/json: { schema: { $ref: "#/components/schemas/NotAuthenticError" } } }
    UnknownSource:
      description: sika.toml has no source of this name
      content: { application/json: { schema: { $ref: "#/components/schemas/UnknownSourceError" } } }
    NotStored:
      description: The webhook was not stored, and the provider should send it again
      content: { application/json: { schema: { $ref: "#/components/schemas/NotStoredError" } } }
    TransactionOrOrderNotFound:
      description: Sika has no record of the payment, or of the order
      content:
        application/json:
          schema:
            oneOf:
              - { $ref: "#/components/schemas/TransactionNotFoundError" }
              - { $ref: "#/components/schemas/OrderNotFoundError" }
    TransactionOrRefundNotFound:
      description: Sika has no record of the payment, or the payment has no such refund
      content:
        application/json:
          schema:
            oneOf:
              - { $ref: "#/components/schemas/TransactionNotFoundError" }
              - { $ref: "#/components/schemas/RefundNotFoundError" }
    ConflictOrAmbiguous:
      description: It contradicts what is recorded, or several sources have this id
      content:
        application/json:
          schema:
            oneOf:
              - { $ref: "#/components/schemas/ConflictError" }
              - { $ref: "#/components/schemas/AmbiguousTransactionError" }
    ConflictOrAttemptOpen:
      description: |
        - `conflict`: the key was used with another body, the amount is more than is due, or the order is closed, is
          past its `expires_at` or has nothing due.
        - `attempt_open`: the order has a prompt from the last 60 seconds that can still be paid, or a paid attempt
          that is not counted yet.
      headers:
        Retry-After:
          description: The seconds to wait. It comes with attempt_open, and only with that
          schema: { type: integer, minimum: 1 }
      content:
        application/json:
          schema:
            oneOf:
              - { $ref: "#/components/schemas/ConflictError" }
              - { $ref: "#/components/schemas/AttemptOpenError" }
    Accepted:
      description: The shop has the event. After any other answer, a web page or a PHP error, Sika sends it again

  schemas:
    # Values
    Mode: { type: string, enum: [live, test] }
    NotBlank: { type: string, pattern: "\\S" }
    Metadata: { description: "Any JSON of your own, up to 8 KiB. It comes back in answers and events, as null if none" }
    OrderStatus:
      type: string
      enum: [unpaid, underpaid, paid, refunded, cancelled, expired]
      description: |
        - `unpaid`: never covered, and nothing is held.
        - `underpaid`: never covered, and something is held.
        - `paid`: covered now.
        - `refunded`: it was covered, and money has gone back since.
        - `cancelled`: closed by the shop before it was covered.
        - `expired`: closed because it was not covered in time.
    AttemptStatus:
      type: string
      enum: [waiting, unknown, paid, failed, expired]
      description: |
        - `waiting`: the provider has it, and it is the payer's turn.
        - `unknown`: the provider may or may not have it. Sika goes on asking.
        - `paid`: its payment is collected. Ship on `order.paid`, and not on this.
        - `failed`: refused, or not paid. It can still become paid.
        - `expired`: it ran out, a later attempt replaced it, or its order was closed. It can still become paid.
    ActionType:
      type: string
      enum: [prompt, redirect]
      description: |
        - `prompt`: the payer approves on their phone. It becomes a redirect if the provider then gives a page.
        - `redirect`: the payer pays on the provider's page.
    PaymentStatus:
      type: string
      enum: [pending, failed, approved, mismatched, reversed]
      description: |
        - `pending`: not decided.
        - `failed`: not collected. It can still become approved.
        - `approved`: collected. A full refund leaves it so, with a balance of 0.
        - `mismatched`: collected, but less than was registered or in another currency.
        - `reversed`: collected, then taken back.
    ReasonCode:
      type: string
      enum:
        [approved, pending, prompt_sent, prompt_expired, insufficient_funds, declined, cancelled, reversed, failed,
         upstream_error, settled_in_error, amount_mismatch]
      description: Why a payment or an attempt has its status, in the same words for every provider
    Dispute:
      type: string
      enum: [won, lost, open]
      description: Of several disputes, an open one counts first, then a lost one
    LeftOut:
      type: string
      enum: [other_currency, too_old, withheld, no_amount, in_question]
      description: |
        Why a payment adds nothing to its order although it holds money.

        - `other_currency`: it is not in the order's currency.
        - `too_old`: it was paid before `payments_since`, or with none, over 24 hours before the order was registered.
        - `withheld`: its approval is withheld from the shop.
        - `no_amount`: nobody has said how much it is.
        - `in_question`: a callback gives a lower amount than is recorded.
    ConcernKind:
      type: string
      enum:
        [mismatch, disagreement, unclear, reference_changed, open_dispute, no_amount, unconfirmed, callback_differs,
         cannot_ask, unplaced, withheld, unmatched, taken, underpaid, overpaid, closed_with_money, moved_away,
         paid_again, other_currency, too_old, in_question, attempt_in_doubt, too_many_payments]
      description: |
        - `mismatch`: a payment was collected, but not as registered.
        - `disagreement`: the provider contradicts the ledger.
        - `unclear`: the provider said something that Sika does not understand.
        - `reference_changed`: a payment was given another reference after the shop was told of it.
        - `open_dispute`: a dispute is open.
        - `no_amount`: a payment is approved, and its amount is unknown.
        - `unconfirmed`: a callback told of money, and the provider's API has not confirmed it.
        - `callback_differs`: an unsigned callback gave another amount or receipt than is recorded.
        - `cannot_ask`: a webhook told of money, and there is no way to ask the provider.
        - `unplaced`: a refund or a dispute fits no sale.
        - `withheld`: a payment's approval is withheld, or an order waits for such a payment.
        - `unmatched`: a payment holds money, and no order has its reference.
        - `taken`: a payment that may have been meant for this order was matched to another.
        - `underpaid`: an order has been paid in part.
        - `overpaid`: an order has been paid too much.
        - `closed_with_money`: an order is cancelled or expired, and holds money.
        - `moved_away`: a paid order has lost a payment by a forced move.
        - `paid_again`: an order is covered again after `order.refunded`.
        - `other_currency`, `too_old`, `in_question`: one of an order's payments is left out for this reason.
        - `attempt_in_doubt`: a prompt for an order may have been paid, and Sika has no payment for it.
        - `too_many_payments`: an order has more payments than it can list.

    # Request bodies. Their `if` and `else` ask for one of the two amounts; an `anyOf` would generate as no type.
    OrderRegistration:
      type: object
      description: It needs amount or amount_minor. If it has both, they must agree
      required: [reference, currency]
      if: { required: [amount_minor], properties: { amount_minor: { type: integer } } }
      else: { required: [amount], properties: { amount: { type: [string, number] } } }
      additionalProperties: false
      properties:
        reference:
          type: [string, integer]
          pattern: "\\S"
          maxLength: 255
          description: Your name for the order. Its letter case matters. Never use one for a second order
        amount: { type: [string, number, "null"], description: "Major units, above 0", examples: ["100.00"] }
        amount_minor: { type: [integer, "null"], minimum: 1, description: ISO 4217 minor units }
        currency: { type: string, description: An ISO 4217 code, examples: [GHS] }
        expires_at:
          type: [string, "null"]
          format: date-time
          description: When the order is closed, unless it is covered by then. It must be in the future
        description: { type: [string, "null"], maxLength: 120, description: One line that tells the payer what it is }
        return_url:
          type: [string, "null"]
          maxLength: 2000
          description: Where a payer goes after paying. It is https, or http on loopback, and holds no login
        instalments: { type: [boolean, "null"], description: "If true, being paid in part raises no concern" }
        payments_since:
          type: [string, "null"]
          format: date-time
          description: No earlier payment counts. Without it, that time is 24 hours before the registration
        metadata: { $ref: "#/components/schemas/Metadata" }
        previous_amount_minor:
          type: [integer, "null"]
          minimum: 1
          description: Changes the amount of an order that was never paid, if this is its present amount
    OrderReopening:
      type: object
      additionalProperties: false
      properties:
        expires_at:
          type: [string, "null"]
          format: date-time
          description: A time in the future. Without it, an order that was closed no longer expires
    OrderDismissal:
      type: object
      additionalProperties: false
      properties:
        note: { $ref: "#/components/schemas/Note" }
    AttemptRequest:
      type: object
      description: >-
        A blank phone, network or email counts as left out. Without an amount it asks for all that is due. If it has
        both amount and amount_minor, they must agree
      required: [reference, source]
      additionalProperties: false
      properties:
        reference: { type: [string, integer], pattern: "\\S", maxLength: 255, description: An open order }
        source: { type: string, description: Its name in sika.toml }
        phone:
          type: [string, "null"]
          maxLength: 100
          description: >-
            The payer's number, which a prompt needs. One with no calling code is read by the source's country or the
            order's currency
          examples: ["024 000 0001"]
        network:
          type: [string, "null"]
          maxLength: 100
          description: The wallet's network, for a provider that asks. The default is told from the number
          examples: [mtn]
        email:
          type: [string, "null"]
          maxLength: 254
          description: The payer's address, for a provider that asks. The default is the setting checkout.default_email
        return_url:
          type: [string, "null"]
          maxLength: 2000
          description: >-
            Where the provider's page sends the payer afterwards. It is https, or http on loopback, and holds no login.
            The default is the order's, and then the setting checkout.return_url
          examples: ["https://shop.example/thanks"]
        amount: { type: [string, number, "null"], description: "Major units, above 0 and no more than is due" }
        amount_minor: { type: [integer, "null"], minimum: 1 }
    PaymentRegistration:
      type: object
      description: An amount needs currency. If it has both amount and amount_minor, they must agree
      required: [source, transaction_id]
      dependentRequired: { amount: [currency], amount_minor: [currency] }
      additionalProperties: false
      properties:
        source: { type: string, description: Its name in sika.toml }
        transaction_id: { type: [string, integer], description: "The provider's id, of up to 255 bytes" }
        reference: { type: [string, integer, "null"], maxLength: 255, description: The order that it pays }
        amount: { type: [string, number, "null"], description: Major units. Whole shillings for an M-Pesa STK push }
        amount_minor: { type: [integer, "null"], minimum: 0 }
        currency: { type: [string, "null"], description: An ISO 4217 code }
        metadata: { $ref: "#/components/schemas/Metadata" }
        lookup_token:
          type: [string, "null"]
          maxLength: 255
          description: Orange Money's pay_token, of up to 255 bytes. It needs one, and other providers refuse one
    PaymentAssignment:
      type: object
      required: [reference]
      additionalProperties: false
      properties:
        source: { $ref: "#/components/schemas/WhichSource" }
        reference: { type: [string, integer], pattern: "\\S", maxLength: 255, description: The order that gets it }
        force:
          type: [boolean, "null"]
          description: Takes it even from a paid order that needs it. That one gets order.refunded and a concern
    PaymentRecording:
      type: object
      description: It needs amount or amount_minor. If it has both, they must agree
      required: [source, currency]
      if: { required: [amount_minor], properties: { amount_minor: { type: integer } } }
      else: { required: [amount], properties: { amount: { type: [string, number] } } }
      additionalProperties: false
      properties:
        source: { type: string, description: "A source in sika.toml, or by-hand", examples: [by-hand] }
        amount: { type: [string, number, "null"], description: "Major units, above 0", examples: ["100.00"] }
        amount_minor: { type: [integer, "null"], minimum: 1 }
        currency: { type: string, description: An ISO 4217 code, examples: [GHS] }
        reference: { type: [string, integer, "null"], maxLength: 255, description: The order that it pays }
        settled_at: { type: [string, "null"], format: date-time, description: When the money came. Not in the future }
        note: { $ref: "#/components/schemas/Note" }
    Voiding:
      type: object
      additionalProperties: false
      properties:
        source: { $ref: "#/components/schemas/WhichSource" }
        refund_id: { type: [string, integer, "null"], description: Voids this refund in place of the payment }
        note: { $ref: "#/components/schemas/Note" }
    PaymentDismissal:
      type: object
      additionalProperties: false
      properties:
        source: { $ref: "#/components/schemas/WhichSource" }
        note: { $ref: "#/components/schemas/Note" }
    PaymentRedelivery:
      type: object
      additionalProperties: false
      properties:
        source: { $ref: "#/components/schemas/WhichSource" }
        withheld:
          type: [boolean, "null"]
          description: >-
            If true, no earlier event is sent again. A payment that is withheld is released instead, with one event
            that gives its present state
    RefundRecording:
      type: object
      description: It needs amount or amount_minor. If it has both, they must agree
      required: [source, transaction_id, refund_id]
      if: { required: [amount_minor], properties: { amount_minor: { type: integer } } }
      else: { required: [amount], properties: { amount: { type: [string, number] } } }
      additionalProperties: false
      properties:
        source: { type: string, description: "A source in sika.toml, or by-hand" }
        transaction_id: { type: [string, integer] }
        refund_id: { type: [string, integer], description: "Yours, of up to 200 bytes, unique in the payment" }
        amount: { type: [string, number, "null"], description: "Major units of the payment's currency, above 0" }
        amount_minor: { type: [integer, "null"], minimum: 1 }
        refunded_at: { type: [string, "null"], format: date-time, description: When you paid it. Not in the future }
    WhichSource: { type: [string, "null"], description: The payment's source. Needed when two sources share the id }
    Note: { type: [string, "null"], maxLength: 1000, description: "Why, for the history, in up to 1,000 bytes" }

    # Orders
    OrderBase:
      type: object
      description: What an order has in every answer and every event
      required:
        [reference, mode, status, currency, amount, amount_minor, paid_minor, due_minor, excess_minor, metadata,
         created_at, updated_at, paid_at]
      properties:
        reference: { type: string }
        mode: { $ref: "#/components/schemas/Mode" }
        status: { $ref: "#/components/schemas/OrderStatus" }
        currency: { type: string, description: The ISO 4217 code of all its amounts }
        amount: { type: string, description: "What is owed in all, in major units" }
        amount_minor: { type: integer, minimum: 1 }
        paid_minor:
          type: integer
          minimum: 0
          description: >-
            The sum of the balances of its payments that are not left out, mismatched ones included, less any fee that
            the provider says the payer bore. The order is covered when this reaches amount_minor. One that M-Pesa
            paid is covered when under one shilling is missing.
        refunded_minor: { type: integer, minimum: 0, description: What was refunded of the payments that count }
        due_minor:
          type: integer
          minimum: 0
          description: >-
            What the customer still owes. It is 0 if the order is covered, cancelled or expired. After the order has
            been covered, a refund, a reversal or a chargeback does not raise it, and a correction does. In an event
            that has no refunded_minor, all of these raise it.
        excess_minor:
          type: integer
          minimum: 0
          description: >-
            The surplus, or 0 if the order is closed or if fees and whole units explain it. The payments' known fees
            explain a surplus only if the order needs every one of its payments. M-Pesa explains under one shilling.
        description: { type: [string, "null"], description: "What it is for, in words for the payer" }
        return_url: { type: [string, "null"], description: Where a payer goes after paying }
        pay_url: { type: [string, "null"], description: "The page on which it is paid, or null if the settings have none" }
        instalments: { type: boolean, description: Whether it is normal for it to be paid in part }
        payments_since: { type: [string, "null"], format: date-time, description: "When payments count from, if given" }
        metadata: { $ref: "#/components/schemas/Metadata" }
        created_at: { type: string, format: date-time, description: When it was registered }
        updated_at: { type: string, format: date-time, description: When any other field last changed }
        expires_at: { type: [string, "null"], format: date-time, description: "When it closes, unless it is covered" }
        paid_at: { type: [string, "null"], format: date-time, description: When it was first covered }
    Order:
      description: An order. Every field is always there, and what is unknown is null
      allOf:
        - { $ref: "#/components/schemas/OrderBase" }
        - type: object
          required: [payments]
          properties:
            payments:
              type: array
              maxItems: 100
              items: { $ref: "#/components/schemas/OrderPayment" }
              description: Oldest first, whether they count or not. Past 100, it gets a too_many_payments concern
      required: [refunded_minor, description, return_url, pay_url, instalments, payments_since, expires_at]
    EventOrder:
      description: >-
        An order as it stood at an event. It is an Order, except that an event from an earlier version lacks
        refunded_minor, description, return_url, pay_url, instalments, payments_since, expires_at and each payment's
        left_out.
      allOf:
        - { $ref: "#/components/schemas/OrderBase" }
        - type: object
          required: [payments]
          properties:
            payments: { type: array, maxItems: 100, items: { $ref: "#/components/schemas/EventOrderPayment" } }
    OrderPayment:
      type: object
      description: One of an order's payments
      required: [source, transaction_id, status, currency, balance_minor, left_out]
      properties: &orderPayment
        source: { type: string }
        transaction_id: { type: string }
        status: { $ref: "#/components/schemas/PaymentStatus" }
        currency: { type: [string, "null"] }
        balance_minor: { type: [integer, "null"], minimum: 0 }
        left_out: { oneOf: [{ $ref: "#/components/schemas/LeftOut" }, { type: "null" }] }
    EventOrderPayment:
      type: object
      description: One of an order's payments. An event from an earlier version lacks left_out
      required: [source, transaction_id, status, currency, balance_minor]
      properties: *orderPayment
    OrderPage:
      type: object
      required: [items, next_cursor]
      properties:
        items: { type: array, items: { $ref: "#/components/schemas/Order" } }
        next_cursor: { type: [string, "null"] }

    # Attempts
    Attempt:
      type: object
      description: One try at collecting an order's money. Every field is always there, and what is unknown is null
      required:
        [id, reference, source, mode, status, currency, amount, amount_minor, action, transaction_id, reason_code,
         reason, detail, created_at, updated_at]
      properties:
        id: { type: string, pattern: "^att_" }
        reference: { type: string, description: Its order }
        source: { type: string }
        mode: { $ref: "#/components/schemas/Mode" }
        status: { $ref: "#/components/schemas/AttemptStatus" }
        currency: { type: string, description: The order's ISO 4217 code }
        amount:
          type: string
          description: What the payer is asked for, in major units. Rounded up if the provider moves only whole ones
        amount_minor: { type: integer, minimum: 1 }
        action: { $ref: "#/components/schemas/Action" }
        transaction_id: { type: [string, "null"], description: "Its payment, once the provider has named that" }
        reason_code:
          oneOf: [{ $ref: "#/components/schemas/ReasonCode" }, { type: "null" }]
          description: Why it failed or expired
        reason: { type: [string, "null"], description: The same in words for the payer }
        detail:
          type: [string, "null"]
          description: What the provider said, or what went wrong with the call. It is for you, and not for the payer
        created_at: { type: string, format: date-time }
        updated_at: { type: string, format: date-time, description: When it or its payment last changed }
    Action:
      type: object
      description: What the payer has to do while the attempt is waiting
      required: [type, url]
      properties:
        type: { $ref: "#/components/schemas/ActionType" }
        url:
          type: [string, "null"]
          description: Where to send the payer. Null for a prompt, before the provider gives it, and once it has expired
    AttemptPage:
      type: object
      required: [items, next_cursor]
      properties:
        items: { type: array, items: { $ref: "#/components/schemas/Attempt" } }
        next_cursor: { type: [string, "null"] }

    # Payments
    PaymentBase:
      type: object
      description: What a payment has in every answer and every event
      required:
        [transaction_id, source, provider, mode, reference, provider_reference, status, resolved_status, reason_code,
         reason, code, currency, amount, amount_minor, fee_minor, refunded_minor, balance_minor, expected, metadata,
         created_at, updated_at, settled_at, reversed_at, correction]
      properties:
        transaction_id: { type: string, description: The provider's id. With source it names the payment }
        source: { type: string, description: "Its name in sika.toml, or by-hand for cash and transfers" }
        provider: { type: string, description: "The source's provider setting, or by-hand", examples: [mtn-momo] }
        mode: { $ref: "#/components/schemas/Mode" }
        reference: { type: [string, "null"], description: "The one that you registered, else the provider's" }
        typed_reference: { type: [string, "null"], description: "What the payer typed, if Sika matched it to an order" }
        attempt_id: { type: [string, "null"], description: "The attempt that started it, if Sika did" }
        provider_reference: { type: [string, "null"], description: The provider's or the network's own reference }
        status: { $ref: "#/components/schemas/PaymentStatus" }
        resolved_status: { $ref: "#/components/schemas/PaymentStatus", description: Always the same as status }
        reason_code: { $ref: "#/components/schemas/ReasonCode" }
        reason: { type: [string, "null"], description: For display }
        code: { type: [string, "null"], pattern: "^[0-9]+$", description: The provider's numeric code }
        currency: { type: [string, "null"], description: The ISO 4217 code of every amount but the expected one }
        amount: { type: [string, "null"], description: "What was paid before fees, in major units" }
        amount_minor: { type: [integer, "null"], minimum: 0, description: The same in ISO 4217 minor units }
        fee_minor: { type: [integer, "null"], minimum: 0, description: The provider's fee }
        refunded_minor: { type: integer, minimum: 0, description: The total refunded }
        chargeback_minor: { type: integer, minimum: 0, description: The total lost in disputes }
        dispute: { oneOf: [{ $ref: "#/components/schemas/Dispute" }, { type: "null" }] }
        balance_minor:
          type: [integer, "null"]
          minimum: 0
          description: >-
            What you hold now, before fees: the amount less refunds and chargebacks if it is collected, else 0. It is
            a total, so never add it up across events. Null only while a collected amount is unknown.
        expected: { oneOf: [{ $ref: "#/components/schemas/Expected" }, { type: "null" }] }
        metadata: { $ref: "#/components/schemas/Metadata" }
        created_at: { type: string, format: date-time, description: When Sika first learned of it }
        updated_at: { type: string, format: date-time, description: When any other field last changed }
        settled_at: { type: [string, "null"], format: date-time, description: When the money was collected }
        reversed_at: { type: [string, "null"], format: date-time }
        correction: { oneOf: [{ $ref: "#/components/schemas/Correction" }, { type: "null" }] }
    Payment:
      description: A payment. Every field is always there, and what is unknown is null
      allOf:
        - { $ref: "#/components/schemas/PaymentBase" }
        - type: object
          required: [payer]
          properties:
            payer: { $ref: "#/components/schemas/Payer" }
      required: [typed_reference, attempt_id, chargeback_minor, dispute]
    EventPayment:
      description: >-
        A payment as it stood at an event. It is a Payment, except that an event from an earlier version lacks
        typed_reference, attempt_id and the payer's name. One from version 0.1.0 also lacks chargeback_minor and
        dispute.
      allOf:
        - { $ref: "#/components/schemas/PaymentBase" }
        - type: object
          required: [payer]
          properties:
            payer: { $ref: "#/components/schemas/EventPayer" }
    Payer:
      type: object
      description: "Who paid, as far as the provider says"
      required: [phone, email, name]
      properties: &payer
        phone: { type: [string, "null"], pattern: "^\\+[1-9][0-9]{7,14}$", description: In E.164 }
        email: { type: [string, "null"] }
        name: { type: [string, "null"] }
    EventPayer:
      type: object
      description: Who paid. An event from an earlier version lacks name
      required: [phone, email]
      properties: *payer
    Expected:
      type: object
      description: What was registered
      required: [amount, amount_minor, currency]
      properties:
        amount: { type: [string, "null"] }
        amount_minor: { type: [integer, "null"], minimum: 0 }
        currency: { type: string }
    Correction:
      type: object
      description: It is there while a payment stands as approved by mistake
      required: [previously_reported_status, corrected_at]
      properties:
        previously_reported_status: { type: string, const: approved }
        corrected_at: { type: string, format: date-time }
    PaymentPage:
      type: object
      required: [items, next_cursor]
      properties:
        items: { type: array, items: { $ref: "#/components/schemas/Payment" } }
        next_cursor: { type: [string, "null"] }

    # Other answers
    Concern:
      type: object
      description: One thing for a person to look at. It stays until its cause is gone or somebody dismisses it
      required: [kind, detail, since, reference, source, transaction_id]
      properties:
        kind: { $ref: "#/components/schemas/ConcernKind" }
        detail: { type: string, description: "Its cause, in words" }
        since: { type: string, format: date-time }
        reference: { type: [string, "null"], description: "The order's reference, or the payment's if it has one" }
        source: { type: [string, "null"], description: Null if it is an order's concern }
        transaction_id: { type: [string, "null"], description: Null if it is an order's concern }
    ConcernPage:
      type: object
      required: [items, next_cursor]
      properties:
        items: { type: array, items: { $ref: "#/components/schemas/Concern" } }
        next_cursor: { type: [string, "null"] }
    Health:
      type: object
      required: [status]
      properties:
        status: { type: string, const: ok }
    Acknowledgement:
      oneOf: [{ $ref: "#/components/schemas/Received" }, { $ref: "#/components/schemas/MpesaAccepted" }]
    Received:
      type: object
      description: What every provider but M-Pesa gets
      required: [received]
      properties:
        received: { type: boolean, const: true }
    MpesaAccepted:
      type: object
      description: What M-Pesa gets
      required: [ResultCode, ResultDesc]
      properties:
        ResultCode: { type: string, const: "0" }
        ResultDesc: { type: string, const: Accepted }

    # Errors
    InvalidRequestError:
      type: object
      required: [error, message]
      properties:
        error: { type: string, const: invalid_request }
        message: { type: string }
    UnauthorizedError:
      type: object
      required: [error, message]
      properties:
        error: { type: string, const: unauthorized }
        message: { type: string }
    ForbiddenError:
      type: object
      required: [error, message]
      properties:
        error: { type: string, const: forbidden }
        message: { type: string }
    OrderNotFoundError:
      type: object
      required: [error, message, reference]
      properties:
        error: { type: string, const: order_not_found }
        message: { type: string }
        reference: { type: string }
    AttemptNotFoundError:
      type: object
      required: [error, message, id]
      properties:
        error: { type: string, const: attempt_not_found }
        message: { type: string }
        id: { type: string }
    TransactionNotFoundError:
      type: object
      required: [error, message, transaction_id]
      properties:
        error: { type: string, const: transaction_not_found }
        message: { type: string }
        transaction_id: { type: string }
    RefundNotFoundError:
      type: object
      required: [error, message, refund_id]
      properties:
        error: { type: string, const: refund_not_found }
        message: { type: string }
        refund_id: { type: string }
    ConflictError:
      type: object
      required: [error, message]
      properties:
        error: { type: string, const: conflict }
        message: { type: string }
    AttemptOpenError:
      type: object
      required: [error, message]
      properties:
        error: { type: string, const: attempt_open }
        message: { type: string }
    AmbiguousTransactionError:
      type: object
      required: [error, message]
      properties:
        error: { type: string, const: ambiguous_transaction }
        message: { type: string }
    TooLargeError:
      type: object
      required: [error, message]
      properties:
        error: { type: string, const: too_large }
        message: { type: string }
    ProviderUnavailableError:
      type: object
      required: [error, message]
      properties:
        error: { type: string, const: provider_unavailable }
        message: { type: string }
    UnavailableError:
      type: object
      required: [error, message]
      properties:
        error: { type: string, const: unavailable }
        message: { type: string }
    NotAuthenticError:
      type: object
      required: [error, message]
      properties:
        error: { type: string, const: not_authentic }
        message: { type: string }
    UnknownSourceError:
      type: object
      required: [error, message]
      properties:
        error: { type: string, const: unknown_source }
        message: { type: string }
    NotStoredError:
      type: object
      required: [error, message]
      properties:
        error: { type: string, const: not_stored }
        message: { type: string }

    # Events
    Event:
      description: >-
        The body of any event, which is also what a queue or a bus gets. At a URL, the events of one order or payment
        come in order, one at a time. While the shop is not accepting them, later ones can merge, but never order.paid.
      oneOf:
        - { $ref: "#/components/schemas/OrderPaidEvent" }
        - { $ref: "#/components/schemas/OrderUnderpaidEvent" }
        - { $ref: "#/components/schemas/OrderOverpaidEvent" }
        - { $ref: "#/components/schemas/OrderRefundedEvent" }
        - { $ref: "#/components/schemas/OrderUpdatedEvent" }
        - { $ref: "#/components/schemas/OrderCancelledEvent" }
        - { $ref: "#/components/schemas/OrderExpiredEvent" }
        - { $ref: "#/components/schemas/OrderPaidLateEvent" }
        - { $ref: "#/components/schemas/PaymentApprovedEvent" }
        - { $ref: "#/components/schemas/PaymentFailedEvent" }
        - { $ref: "#/components/schemas/PaymentMismatchedEvent" }
        - { $ref: "#/components/schemas/PaymentRefundedEvent" }
        - { $ref: "#/components/schemas/PaymentDisputedEvent" }
        - { $ref: "#/components/schemas/PaymentReversedEvent" }
        - { $ref: "#/components/schemas/PaymentCorrectedEvent" }
        - { $ref: "#/components/schemas/PaymentUnresolvedEvent" }
        - { $ref: "#/components/schemas/PaymentUpdatedEvent" }
        - { $ref: "#/components/schemas/SikaTestEvent" }
      discriminator:
        propertyName: type
        mapping:
          order.paid: "#/components/schemas/OrderPaidEvent"
          order.underpaid: "#/components/schemas/OrderUnderpaidEvent"
          order.overpaid: "#/components/schemas/OrderOverpaidEvent"
          order.refunded: "#/components/schemas/OrderRefundedEvent"
          order.updated: "#/components/schemas/OrderUpdatedEvent"
          order.cancelled: "#/components/schemas/OrderCancelledEvent"
          order.expired: "#/components/schemas/OrderExpiredEvent"
          order.paid_late: "#/components/schemas/OrderPaidLateEvent"
          payment.approved: "#/components/schemas/PaymentApprovedEvent"
          payment.failed: "#/components/schemas/PaymentFailedEvent"
          payment.mismatched: "#/components/schemas/PaymentMismatchedEvent"
          payment.refunded: "#/components/schemas/PaymentRefundedEvent"
          payment.disputed: "#/components/schemas/PaymentDisputedEvent"
          payment.reversed: "#/components/schemas/PaymentReversedEvent"
          payment.corrected: "#/components/schemas/PaymentCorrectedEvent"
          payment.unresolved: "#/components/schemas/PaymentUnresolvedEvent"
          payment.updated: "#/components/schemas/PaymentUpdatedEvent"
          sika.test: "#/components/schemas/SikaTestEvent"
    EventBase:
      type: object
      description: What every event has
      required: [id, timestamp, sequence]
      properties:
        id: { type: string, description: "A repeat has the same id, so handle each id once" }
        timestamp: { type: string, format: date-time, description: When Sika recorded it }
        sequence: { type: integer, minimum: 1, description: Counts within the order or the payment. It can have gaps }
    OrderPaidEvent:
      description: The order is covered for the first time. Ship on this
      allOf:
        - { $ref: "#/components/schemas/EventBase" }
        - type: object
          required: [type, data]
          properties:
            type: { type: string, const: order.paid }
            data: { $ref: "#/components/schemas/EventOrder" }
    OrderUnderpaidEvent:
      description: Money came, and the order has never been covered
      allOf:
        - { $ref: "#/components/schemas/EventBase" }
        - type: object
          required: [type, data]
          properties:
            type: { type: string, const: order.underpaid }
            data: { $ref: "#/components/schemas/EventOrder" }
    OrderOverpaidEvent:
      description: excess_minor rose, so the customer is owed money
      allOf:
        - { $ref: "#/components/schemas/EventBase" }
        - type: object
          required: [type, data]
          properties:
            type: { type: string, const: order.overpaid }
            data: { $ref: "#/components/schemas/EventOrder" }
    OrderRefundedEvent:
      description: The order was covered once, paid_minor fell, and it is not covered now
      allOf:
        - { $ref: "#/components/schemas/EventBase" }
        - type: object
          required: [type, data]
          properties:
            type: { type: string, const: order.refunded }
            data: { $ref: "#/components/schemas/EventOrder" }
    OrderUpdatedEvent:
      description: paid_minor changed in any other way, or the order was reopened and is not covered
      allOf:
        - { $ref: "#/components/schemas/EventBase" }
        - type: object
          required: [type, data]
          properties:
            type: { type: string, const: order.updated }
            data: { $ref: "#/components/schemas/EventOrder" }
    OrderCancelledEvent:
      description: The order was cancelled
      allOf:
        - { $ref: "#/components/schemas/EventBase" }
        - type: object
          required: [type, data]
          properties:
            type: { type: string, const: order.cancelled }
            data: { $ref: "#/components/schemas/EventOrder" }
    OrderExpiredEvent:
      description: The order was not covered by its expires_at
      allOf:
        - { $ref: "#/components/schemas/EventBase" }
        - type: object
          required: [type, data]
          properties:
            type: { type: string, const: order.expired }
            data: { $ref: "#/components/schemas/EventOrder" }
    OrderPaidLateEvent:
      description: Money came for an order that is cancelled or expired
      allOf:
        - { $ref: "#/components/schemas/EventBase" }
        - type: object
          required: [type, data]
          properties:
            type: { type: string, const: order.paid_late }
            data: { $ref: "#/components/schemas/EventOrder" }
    PaymentApprovedEvent:
      description: The payment is approved for the first time
      allOf:
        - { $ref: "#/components/schemas/EventBase" }
        - type: object
          required: [type, data]
          properties:
            type: { type: string, const: payment.approved }
            data: { $ref: "#/components/schemas/EventPayment" }
    PaymentFailedEvent:
      description: The payment was not collected
      allOf:
        - { $ref: "#/components/schemas/EventBase" }
        - type: object
          required: [type, data]
          properties:
            type: { type: string, const: payment.failed }
            data: { $ref: "#/components/schemas/EventPayment" }
    PaymentMismatchedEvent:
      description: The payment was collected, but for less than was registered or in another currency
      allOf:
        - { $ref: "#/components/schemas/EventBase" }
        - type: object
          required: [type, data]
          properties:
            type: { type: string, const: payment.mismatched }
            data: { $ref: "#/components/schemas/EventPayment" }
    PaymentRefundedEvent:
      description: refunded_minor rose
      allOf:
        - { $ref: "#/components/schemas/EventBase" }
        - type: object
          required: [type, data]
          properties:
            type: { type: string, const: payment.refunded }
            data: { $ref: "#/components/schemas/EventPayment" }
    PaymentDisputedEvent:
      description: A dispute opened, or was lost for part of the balance
      allOf:
        - { $ref: "#/components/schemas/EventBase" }
        - type: object
          required: [type, data]
          properties:
            type: { type: string, const: payment.disputed }
            data: { $ref: "#/components/schemas/EventPayment" }
    PaymentReversedEvent:
      description: The payment was taken back, or a lost dispute left nothing of it
      allOf:
        - { $ref: "#/components/schemas/EventBase" }
        - type: object
          required: [type, data]
          properties:
            type: { type: string, const: payment.reversed }
            data: { $ref: "#/components/schemas/EventPayment" }
    PaymentCorrectedEvent:
      description: The payment was approved by mistake, or its recording was voided. Undo any credit
      allOf:
        - { $ref: "#/components/schemas/EventBase" }
        - type: object
          required: [type, data]
          properties:
            type: { type: string, const: payment.corrected }
            data: { $ref: "#/components/schemas/EventPayment" }
    PaymentUnresolvedEvent:
      description: The payment is still pending after 72 hours
      allOf:
        - { $ref: "#/components/schemas/EventBase" }
        - type: object
          required: [type, data]
          properties:
            type: { type: string, const: payment.unresolved }
            data: { $ref: "#/components/schemas/EventPayment" }
    PaymentUpdatedEvent:
      description: The payment's balance, status or reference changed in any other way
      allOf:
        - { $ref: "#/components/schemas/EventBase" }
        - type: object
          required: [type, data]
          properties:
            type: { type: string, const: payment.updated }
            data: { $ref: "#/components/schemas/EventPayment" }
    SikaTestEvent:
      description: A test from `sika doctor`. Accept it, and ship nothing
      allOf:
        - { $ref: "#/components/schemas/EventBase" }
        - type: object
          required: [type, data]
          properties:
            type: { type: string, const: sika.test }
            data: { $ref: "#/components/schemas/EventPayment" }
