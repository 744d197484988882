openapi: 3.1.0
info:
  title: Sika status API
  version: "1"
  license: { name: MIT OR Apache-2.0, identifier: MIT OR Apache-2.0 }
  description: Register orders and payments, read their state and record refunds. Clients must tolerate new fields and values.
security: [{ key: [] }]

paths:
  /v1/orders:
    post:
      operationId: registerOrder
      summary: Register an order, or change the amount of one that was never paid
      description: >-
        Its payments are those with the same reference, from any source, whether they come before or after this call.
        A call that is refused changes nothing.
      requestBody:
        required: true
        content: { application/json: { schema: { $ref: "#/components/schemas/OrderRegistration" } } }
      responses:
        "201": { $ref: "#/components/responses/Order", description: Registered for the first time }
        "200": { $ref: "#/components/responses/Order", description: "A repeat, which may add metadata, or a change of the amount" }
        "400": { $ref: "#/components/responses/Invalid", description: Bad input; the message starts with the field }
        "401": { $ref: "#/components/responses/Error", description: A wrong or missing key }
        "403": { $ref: "#/components/responses/Error", description: A key that only reads }
        "409":
          $ref: "#/components/responses/Conflict"
          description: >-
            It contradicts the earlier registration. With previous_amount_minor: the order is unknown, has been paid,
            or has another amount
        "413": { $ref: "#/components/responses/Error", description: The body is over 32 KiB }
        "503": { $ref: "#/components/responses/Error", description: The ledger cannot be reached; send it again }
    get:
      operationId: listOrders
      summary: List orders, newest first
      description: >-
        It gives the stored state, and asks no provider. Go on until next_cursor is null. A search for a rare status
        can give a short or empty page first.
      parameters:
        - name: reference
          in: query
          schema: { $ref: "#/components/schemas/NotBlank" }
          description: Finds any reference, also one that a path cannot carry
        - { name: status, in: query, schema: { $ref: "#/components/schemas/OrderStatus" } }
        - { name: from, in: query, schema: { type: string }, description: "The first created_at, as a UTC date or time" }
        - { name: to, in: query, schema: { type: string }, description: The first created_at that is left out }
        - { name: limit, in: query, schema: { type: integer, minimum: 1, maximum: 100, default: 25 } }
        - { name: cursor, in: query, schema: { type: string }, description: The last page's next_cursor }
      responses:
        "200":
          description: One page
          content:
            application/json:
              schema:
                type: object
                required: [items, next_cursor]
                properties:
                  items: { type: array, items: { $ref: "#/components/schemas/Order" } }
                  next_cursor: { type: [string, "null"] }
        "400": { $ref: "#/components/responses/Invalid", description: "A bad, blank or unknown parameter" }
        "401": { $ref: "#/components/responses/Error", description: A wrong or missing key }
        "503": { $ref: "#/components/responses/Error", description: The ledger cannot be reached }

  /v1/orders/{reference}:
    get:
      operationId: retrieveOrder
      summary: One order
      description: Its pending payments are looked up first, as they are by retrievePayment.
      parameters:
        - name: reference
          in: path
          required: true
          schema: { $ref: "#/components/schemas/NotBlank" }
          description: Percent-encoded. For one that holds ? or %, or ends with /, use the list's reference filter
      responses:
        "200": { $ref: "#/components/responses/Order", description: The order }
        "400": { $ref: "#/components/responses/Invalid", description: "A blank reference, or an unknown parameter" }
        "401": { $ref: "#/components/responses/Error", description: A wrong or missing key }
        "404": { $ref: "#/components/responses/NoOrder" }
        "503": { $ref: "#/components/responses/Error", description: The ledger cannot be reached }

  /v1/transactions:
    post:
      operationId: registerPayment
      summary: Register an expected payment, and start polling for it
      description: >-
        M-Pesa STK, Airtel Money and Orange Money give no amount. They need one above 0 here, and it becomes the
        payment's amount. Its currency must be KES for M-Pesa STK, and the source's own for Airtel Money.
      requestBody:
        required: true
        content: { application/json: { schema: { $ref: "#/components/schemas/Registration" } } }
      responses:
        "201": { $ref: "#/components/responses/Payment", description: Registered for the first time }
        "200": { $ref: "#/components/responses/Payment", description: "A repeat, which may add fields" }
        "400": { $ref: "#/components/responses/Error", description: Bad input; the message starts with the field }
        "401": { $ref: "#/components/responses/Error", description: A wrong or missing key }
        "403": { $ref: "#/components/responses/Error", description: A key that only reads }
        "409": { $ref: "#/components/responses/Error", description: "It contradicts an earlier registration, or the reference that an event has named" }
        "413": { $ref: "#/components/responses/Error", description: The body is over 32 KiB }
        "503": { $ref: "#/components/responses/Error", description: The ledger cannot be reached; send it again }
    get:
      operationId: listPayments
      summary: List payments, newest first
      description: Go on until next_cursor is null. A search for a rare status can give a short or empty page first.
      parameters:
        - { name: source, in: query, schema: { type: string } }
        - { name: status, in: query, schema: { $ref: "#/components/schemas/Status" } }
        - name: transaction_id
          in: query
          schema: { $ref: "#/components/schemas/NotBlank" }
          description: Finds any id, also one that a path cannot carry. The provider is not asked
        - { name: reference, in: query, schema: { $ref: "#/components/schemas/NotBlank" } }
        - { name: provider_reference, in: query, schema: { $ref: "#/components/schemas/NotBlank" } }
        - name: payer
          in: query
          schema: { $ref: "#/components/schemas/NotBlank" }
          description: A phone number. One with no calling code is looked for in every country where it can be one
        - { name: from, in: query, schema: { type: string }, description: "The first created_at, as a UTC date or time" }
        - { name: to, in: query, schema: { type: string }, description: The first created_at that is left out }
        - { name: limit, in: query, schema: { type: integer, minimum: 1, maximum: 100, default: 25 } }
        - { name: cursor, in: query, schema: { type: string }, description: The last page's next_cursor }
        - name: idempotency_key
          in: query
          schema: { $ref: "#/components/schemas/NotBlank" }
          description: With source, asks Web Rabbit for the payment that a request with this key created, and records it
      responses:
        "200":
          description: One page
          content:
            application/json:
              schema:
                type: object
                required: [items, next_cursor]
                properties:
                  items: { type: array, items: { $ref: "#/components/schemas/Payment" } }
                  next_cursor: { type: [string, "null"] }
        "400": { $ref: "#/components/responses/Error", description: "A bad, blank or unknown parameter" }
        "401": { $ref: "#/components/responses/Error", description: A wrong or missing key }
        "502": { $ref: "#/components/responses/Error", description: The provider did not answer about idempotency_key }
        "503": { $ref: "#/components/responses/Error", description: The ledger cannot be reached }

  /v1/transactions/{transaction_id}:
    get:
      operationId: retrievePayment
      summary: One payment
      description: >-
        A pending payment is looked up first, unless that was done in the last 3 seconds. If the provider fails,
        or the call budget has no room, the stored state is returned.
      parameters:
        - { name: transaction_id, in: path, required: true, schema: { $ref: "#/components/schemas/NotBlank" } }
        - { name: source, in: query, schema: { type: string }, description: Needed when two sources share the id }
      responses:
        "200": { $ref: "#/components/responses/Payment", description: The payment }
        "400": { $ref: "#/components/responses/Error", description: "A blank id, or a bad or unknown parameter" }
        "401": { $ref: "#/components/responses/Error", description: A wrong or missing key }
        "404": { $ref: "#/components/responses/NoPayment" }
        "409": { $ref: "#/components/responses/Error", description: Several sources have this id }
        "503": { $ref: "#/components/responses/Error", description: The ledger cannot be reached }

  /v1/refunds:
    post:
      operationId: recordRefund
      summary: Record a refund that you made at a provider which does not report refunds
      description: >-
        For MTN MoMo, M-Pesa, Airtel Money, Orange Money, pawaPay, and a generic source with no refunded field.
        It moves no money. It lowers the payment's balance and sends payment.refunded.
      requestBody:
        required: true
        content: { application/json: { schema: { $ref: "#/components/schemas/Refund" } } }
      responses:
        "201": { $ref: "#/components/responses/Payment", description: Recorded for the first time }
        "200": { $ref: "#/components/responses/Payment", description: "A repeat, which changes nothing" }
        "400": { $ref: "#/components/responses/Error", description: Bad input; the message starts with the field }
        "401": { $ref: "#/components/responses/Error", description: A wrong or missing key }
        "403": { $ref: "#/components/responses/Error", description: A key that only reads }
        "404": { $ref: "#/components/responses/NoPayment" }
        "409":
          $ref: "#/components/responses/Error"
          description: Another amount under this refund_id, more than the balance, a payment with no amount, or a provider that reports its own refunds
        "413": { $ref: "#/components/responses/Error", description: The body is over 32 KiB }
        "503": { $ref: "#/components/responses/Error", description: The ledger cannot be reached; send it again }

webhooks:
  order.paid:
    post:
      operationId: orderPaid
      summary: The order is covered for the first time. Ship on this
      description: It is sent at most once, and never merged into a later event.
      security: [{ signature: [] }]
      parameters: [{ $ref: "#/components/parameters/EventId" }, { $ref: "#/components/parameters/SignedAt" }]
      requestBody:
        required: true
        content:
          application/json:
            schema: { $ref: "#/components/schemas/OrderEvent", properties: { type: { const: order.paid } } }
      responses: { 2XX: { $ref: "#/components/responses/Accepted" } }
  order.underpaid:
    post:
      operationId: orderUnderpaid
      summary: Money came, and the order has never been covered
      security: [{ signature: [] }]
      parameters: [{ $ref: "#/components/parameters/EventId" }, { $ref: "#/components/parameters/SignedAt" }]
      requestBody:
        required: true
        content:
          application/json:
            schema: { $ref: "#/components/schemas/OrderEvent", properties: { type: { const: order.underpaid } } }
      responses: { 2XX: { $ref: "#/components/responses/Accepted" } }
  order.overpaid:
    post:
      operationId: orderOverpaid
      summary: excess_minor rose, so the customer is owed money
      description: It follows order.paid if one payment does both.
      security: [{ signature: [] }]
      parameters: [{ $ref: "#/components/parameters/EventId" }, { $ref: "#/components/parameters/SignedAt" }]
      requestBody:
        required: true
        content:
          application/json:
            schema: { $ref: "#/components/schemas/OrderEvent", properties: { type: { const: order.overpaid } } }
      responses: { 2XX: { $ref: "#/components/responses/Accepted" } }
  order.refunded:
    post:
      operationId: orderRefunded
      summary: The order was covered once, paid_minor fell, and it is not covered now
      security: [{ signature: [] }]
      parameters: [{ $ref: "#/components/parameters/EventId" }, { $ref: "#/components/parameters/SignedAt" }]
      requestBody:
        required: true
        content:
          application/json:
            schema: { $ref: "#/components/schemas/OrderEvent", properties: { type: { const: order.refunded } } }
      responses: { 2XX: { $ref: "#/components/responses/Accepted" } }
  order.updated:
    post:
      operationId: orderUpdated
      summary: paid_minor changed in any other way
      security: [{ signature: [] }]
      parameters: [{ $ref: "#/components/parameters/EventId" }, { $ref: "#/components/parameters/SignedAt" }]
      requestBody:
        required: true
        content:
          application/json:
            schema: { $ref: "#/components/schemas/OrderEvent", properties: { type: { const: order.updated } } }
      responses: { 2XX: { $ref: "#/components/responses/Accepted" } }

components:
  securitySchemes:
    key: { type: http, scheme: bearer, description: One of SIKA_READ_KEYS or SIKA_WRITE_KEYS }
    signature:
      type: apiKey
      in: header
      name: webhook-signature
      description: A Standard Webhooks signature, made with SIKA_DESTINATION_SECRET
  parameters:
    EventId: { name: webhook-id, in: header, required: true, schema: { type: string }, description: The event's id }
    SignedAt:
      name: webhook-timestamp
      in: header
      required: true
      schema: { type: string, pattern: "^[0-9]+$" }
      description: When this attempt was signed, in Unix seconds
  responses:
    Order:
      description: An order
      content: { application/json: { schema: { $ref: "#/components/schemas/Order" } } }
    NoOrder:
      description: No order is registered under this reference, though payments may have it
      content:
        application/json:
          schema:
            $ref: "#/components/schemas/Error"
            required: [reference]
            properties: { error: { const: order_not_found }, reference: { type: string } }
    Payment:
      description: A payment
      content: { application/json: { schema: { $ref: "#/components/schemas/Payment" } } }
    NoPayment:
      description: Sika has no record of it, which does not mean that it failed
      content:
        application/json:
          schema:
            $ref: "#/components/schemas/Error"
            required: [transaction_id]
            properties: { error: { const: transaction_not_found }, transaction_id: { type: string } }
    Error:
      description: An error
      content: { application/json: { schema: { $ref: "#/components/schemas/Error" } } }
    Invalid:
      description: Bad input
      content:
        application/json:
          schema: { $ref: "#/components/schemas/Error", properties: { error: { const: invalid_request } } }
    Conflict:
      description: A contradiction
      content:
        application/json:
          schema: { $ref: "#/components/schemas/Error", properties: { error: { const: conflict } } }
    Accepted:
      description: The shop has the event. After any other answer, a web page or a PHP error, Sika sends it again
  schemas:
    Error:
      type: object
      required: [error, message]
      properties: { error: { type: string }, message: { type: string } }
    Status: { enum: [pending, failed, approved, mismatched, reversed] }
    NotBlank: { type: string, pattern: "\\S" }
    Text: { type: [string, "null"] }
    Minor: { type: [integer, "null"], minimum: 0, description: ISO 4217 minor units }
    Time: { type: [string, "null"], format: date-time }
    OrderStatus:
      enum: [unpaid, underpaid, paid, refunded]
      description: >-
        unpaid: never covered, and nothing is held. underpaid: never covered, and something is held. paid: covered now.
        refunded: it was covered, and money has gone back since.
    OrderRegistration:
      type: object
      required: [reference, currency]
      anyOf: [{ required: [amount] }, { required: [amount_minor] }]
      additionalProperties: false
      properties:
        reference: { type: [string, integer], pattern: "\\S", maxLength: 255 }
        amount: { type: [string, number, "null"], description: "Major units, above 0" }
        amount_minor: { type: [integer, "null"], minimum: 1 }
        currency: { type: string, description: An ISO 4217 code }
        metadata: { description: Any JSON up to 8 KiB }
        previous_amount_minor:
          type: [integer, "null"]
          minimum: 1
          description: Changes the amount of an order that was never paid, if this is its present amount
    Order:
      type: object
      required:
        [reference, mode, status, currency, amount, amount_minor, paid_minor, due_minor, excess_minor, metadata,
         payments, created_at, updated_at, paid_at]
      properties:
        reference: { type: string }
        mode: { enum: [live, test] }
        status: { $ref: "#/components/schemas/OrderStatus" }
        currency: { type: string }
        amount: { type: string, description: "What is owed in all, in major units" }
        amount_minor: { type: integer, minimum: 1 }
        paid_minor:
          type: integer
          minimum: 0
          description: >-
            The sum of its payments' balances, mismatched ones included, less any fee that the provider says the payer
            bore. A payment adds nothing if it is in another currency, its approval is withheld, or its amount is
            unknown. Until `sika assign` names it, it also adds nothing if it was settled more than 24 hours before the
            order was registered, or if a callback gave a lower amount before the order was paid with it. An order that
            M-Pesa paid is covered when under one shilling is missing.
        due_minor: { type: integer, minimum: 0, description: "The shortfall, or 0 if the order is covered" }
        excess_minor:
          type: integer
          minimum: 0
          description: >-
            The surplus, or 0 if fees and whole units explain it. The payments' known fees explain a surplus only if the
            order needs every one of its payments. M-Pesa explains under one shilling.
        metadata: {}
        payments:
          type: array
          maxItems: 100
          items: { $ref: "#/components/schemas/OrderPayment" }
          description: An order lists and counts at most 100 payments. Past that, it gets a too_many_payments concern
        created_at: { type: string, format: date-time }
        updated_at: { type: string, format: date-time }
        paid_at: { $ref: "#/components/schemas/Time", description: When it was first covered }
    OrderPayment:
      type: object
      required: [source, transaction_id, status, currency, balance_minor]
      properties:
        source: { type: string }
        transaction_id: { type: string }
        status: { $ref: "#/components/schemas/Status" }
        currency: { $ref: "#/components/schemas/Text" }
        balance_minor: { $ref: "#/components/schemas/Minor" }
    OrderEvent:
      type: object
      description: >-
        An order's events come in order, one at a time, and a repeat has the same id and body. They wait while
        deliver = false. While the shop is not accepting them, later ones can merge, but never order.paid.
      required: [id, type, timestamp, sequence, data]
      properties:
        id: { type: string }
        type: { enum: [order.paid, order.underpaid, order.overpaid, order.refunded, order.updated] }
        timestamp: { type: string, format: date-time }
        sequence: { type: integer, minimum: 1, description: Counts within the order }
        data: { $ref: "#/components/schemas/Order" }
    Registration:
      type: object
      required: [source, transaction_id]
      additionalProperties: false
      dependentRequired: { amount: [currency], amount_minor: [currency] }
      properties:
        source: { type: string }
        transaction_id: { type: [string, integer] }
        reference: { type: [string, integer, "null"], maxLength: 255 }
        amount: { type: [string, number, "null"], description: Major units. Whole shillings for an M-Pesa STK push }
        amount_minor: { $ref: "#/components/schemas/Minor" }
        currency: { $ref: "#/components/schemas/Text" }
        metadata: { description: Any JSON up to 8 KiB }
        lookup_token:
          type: [string, "null"]
          maxLength: 255
          writeOnly: true
          description: Orange Money's pay_token, of up to 255 bytes. Orange Money needs it, and other providers refuse it
    Refund:
      type: object
      required: [source, transaction_id, refund_id]
      anyOf: [{ required: [amount] }, { required: [amount_minor] }]
      additionalProperties: false
      properties:
        source: { type: string }
        transaction_id: { type: [string, integer] }
        refund_id: { type: [string, integer], description: "Your name for it, of up to 200 bytes, unique within the payment" }
        amount: { type: [string, number, "null"], description: "Major units of the payment's currency, above 0" }
        amount_minor: { type: [integer, "null"], minimum: 1 }
    Payment:
      type: object
      required:
        [transaction_id, source, provider, mode, reference, provider_reference, status, resolved_status, reason_code,
         reason, code, currency, amount, amount_minor, fee_minor, refunded_minor, chargeback_minor, dispute,
         balance_minor, expected, payer, metadata, created_at, updated_at, settled_at, reversed_at, correction]
      properties:
        transaction_id: { type: string }
        source: { type: string }
        provider: { type: string, description: The source's `provider` setting., examples: [mtn-momo] }
        mode: { enum: [live, test] }
        reference: { $ref: "#/components/schemas/Text" }
        provider_reference: { $ref: "#/components/schemas/Text" }
        status: { $ref: "#/components/schemas/Status" }
        resolved_status: { $ref: "#/components/schemas/Status" }
        reason_code:
          enum:
            [approved, pending, prompt_sent, prompt_expired, insufficient_funds, declined, cancelled, reversed, failed,
             upstream_error, settled_in_error, amount_mismatch]
        reason: { $ref: "#/components/schemas/Text" }
        code: { type: [string, "null"], pattern: "^[0-9]+$" }
        currency: { $ref: "#/components/schemas/Text" }
        amount: { $ref: "#/components/schemas/Text" }
        amount_minor: { $ref: "#/components/schemas/Minor" }
        fee_minor: { $ref: "#/components/schemas/Minor" }
        refunded_minor: { type: integer, minimum: 0 }
        chargeback_minor: { type: integer, minimum: 0, description: The total lost in disputes }
        dispute: { enum: [null, open, won, lost], description: "With several disputes, open comes first, then lost" }
        balance_minor: { $ref: "#/components/schemas/Minor", description: The amount less refunds and chargebacks }
        expected:
          type: [object, "null"]
          required: [amount, amount_minor, currency]
          properties:
            amount: { $ref: "#/components/schemas/Text" }
            amount_minor: { $ref: "#/components/schemas/Minor" }
            currency: { type: string }
        payer:
          type: object
          required: [phone, email]
          properties:
            phone: { type: [string, "null"], pattern: "^\\+[1-9][0-9]{7,14}$" }
            email: { $ref: "#/components/schemas/Text" }
        metadata: {}
        created_at: { type: string, format: date-time }
        updated_at: { type: string, format: date-time }
        settled_at: { $ref: "#/components/schemas/Time" }
        reversed_at: { $ref: "#/components/schemas/Time" }
        correction:
          type: [object, "null"]
          required: [previously_reported_status, corrected_at]
          properties:
            previously_reported_status: { const: approved }
            corrected_at: { type: string, format: date-time }
