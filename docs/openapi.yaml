openapi: 3.1.0
info:
  title: Sika status API
  version: "1"
  license: { name: MIT OR Apache-2.0, identifier: MIT OR Apache-2.0 }
  description: Register payments, read their state and record refunds. Clients must tolerate new fields and values.
security: [{ key: [] }]

paths:
  /v1/transactions:
    post:
      operationId: registerPayment
      summary: Register an expected payment, and start polling for it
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
        "503": { $ref: "#/components/responses/Error", description: The ledger is out of reach; send it again }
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
        - { name: payer, in: query, schema: { $ref: "#/components/schemas/NotBlank" }, description: A phone number }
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
        "503": { $ref: "#/components/responses/Error", description: The ledger is out of reach }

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
        "503": { $ref: "#/components/responses/Error", description: The ledger is out of reach }

  /v1/refunds:
    post:
      operationId: recordRefund
      summary: Record a refund that you made at a provider which does not report refunds
      description: It moves no money. It lowers the payment's balance and sends payment.refunded.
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
          description: Another amount under this refund_id, more than the balance, or a provider that reports its own refunds
        "413": { $ref: "#/components/responses/Error", description: The body is over 32 KiB }
        "503": { $ref: "#/components/responses/Error", description: The ledger is out of reach; send it again }

components:
  securitySchemes:
    key: { type: http, scheme: bearer, description: One of SIKA_READ_KEYS or SIKA_WRITE_KEYS }
  responses:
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
    Registration:
      type: object
      required: [source, transaction_id]
      additionalProperties: false
      dependentRequired: { amount: [currency], amount_minor: [currency] }
      properties:
        source: { type: string }
        transaction_id: { type: [string, integer] }
        reference: { type: [string, integer, "null"], maxLength: 255 }
        amount: { type: [string, number, "null"], description: Major units }
        amount_minor: { $ref: "#/components/schemas/Minor" }
        currency: { $ref: "#/components/schemas/Text" }
        metadata: { description: Any JSON up to 8 KiB }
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
        provider: { enum: [webrabbit, mtn-momo, wave, paystack, stripe, hubtel, flutterwave, generic] }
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
